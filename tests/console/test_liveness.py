"""A page never looks live when it is not, and holds still under the operator."""

import re

from playwright.sync_api import expect

from tests.console.harness import button, rows, sign_in, stall, status, visit, write_fleet


def test_a_hung_service_ends_live_and_a_changed_filter_takes_the_old_rows_away(api, page):
    api.enrol(0)
    api.identify(0)
    sign_in(page, "verdicts")
    expect(rows(page, "Verdicts")).to_have_count(1)
    expect(status(page)).to_have_text("Live")
    stall(page, "**/events*")
    expect(status(page)).to_contain_text("No answer since")
    page.get_by_label("Decision").select_option("reject")
    expect(rows(page, "Verdicts")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 10 seconds")
    expect(status(page)).to_contain_text("Not live since")
    expect(page.get_by_text("Loading…")).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")
    page.get_by_label("Decision").select_option("accept")
    expect(rows(page, "Verdicts")).to_have_count(1)
    expect(status(page)).to_have_text("Live")


def test_rows_wait_while_the_pointer_is_over_them_and_a_table_keeps_its_scroll(api, page):
    api.enrol(0)
    api.identify(0)
    page.set_viewport_size({"width": 660, "height": 1200})
    sign_in(page, "verdicts")
    verdicts, scroller = rows(page, "Verdicts"), page.locator(".scroll")
    verdicts.get_by_role("button").hover()
    api.identify(1)
    expect(page.get_by_text("Scores of the latest 2 verdicts")).to_be_visible()
    expect(page.get_by_text("Held still")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("dialog", name="Matches the fingerprint of radio-0")).to_be_visible()
    page.keyboard.press("Escape")
    page.mouse.move(0, 0)
    expect(verdicts).to_have_count(2)

    scroller.evaluate("(box) => (box.scrollLeft = 40)")
    api.identify(0)
    expect(verdicts).to_have_count(3)
    assert scroller.evaluate("(box) => box.scrollLeft") == 40
    expect(page.locator(".chart .legend span")).to_have_text(["Accepted", "Rejected", "Inconclusive"])


def test_back_returns_to_the_same_sort_and_page(browser, serve, tmp_path):
    write_fleet(tmp_path / "data", 30)
    with visit(browser, serve().port) as page:
        sign_in(page, "fleet")
        button(page, "Device").click()
        button(page, "Next").click()
        names = rows(page, "Devices").get_by_role("link")
        names.first.click()
        expect(page.get_by_role("heading", level=1)).to_have_text("node-00017")
        page.go_back()
        expect(names).to_have_text([f"node-{number:05}" for number in range(17, 5, -1)])


def test_a_bad_bookmark_says_so_in_plain_words(page):
    sign_in(page, "fleet/50%")
    for route, words in (
        *((f"fleet/{bad}", "This device is not enrolled") for bad in ("50%", "..", "a%2Fb", "%00", "x" * 200)),
        *((f"incidents/{bad}", "There is no such incident") for bad in ("7", "x%", "9" * 30)),
        ("verdicts?device_id=a b", "Device id must be 1 to 128 letters"),
        (f"incidents?device_id={'x' * 200}", "Device id must have at most 128 characters."),
        ("verdicts?address=zz", "is not a MAC address"),
        ("strangers?heard_at=noon", "Heard at must be a date and time."),
        ("fleet?page=-4&sort=nothing&show=constructor", "No devices yet"),
        ("nowhere/7", "No unresolved incidents"),
    ):
        page.goto(f"{page.home}#/{route}")
        expect(page.get_by_text(words)).to_be_visible()
        expect(page.get_by_text(re.compile("Loading…|should|`"))).to_have_count(0)
    page.goto(f"{page.home}#/fleet/50%")
    button(page, "Sign out").click()
    expect(page.get_by_label("Admin key")).to_be_focused()
