"""The fleet, and one device."""

import re
from statistics import median_high

from playwright.sync_api import expect

from tests.console.harness import button, rows, sign_in, visit, write_fleet

MARKUP = '<img src="x"><b>bold</b> &amp;'


def test_the_fleet_shows_quality_look_alikes_and_history(api, page):
    api.enrol(0)
    api.enrol(1, packets=5)
    api.enrol(2)
    api.identify(0)
    api.enrol(2, device_id="twin", force=True)
    sign_in(page, "fleet")
    expected = [
        "radio-0Active.*(just now|ago).*Single day24 bursts",
        "radio-1Pending.*never.*Too few bursts",
        "radio-2",
        "twin",
    ]
    expect(rows(page, "Devices")).to_have_text([re.compile(pattern) for pattern in expected])
    expect(rows(page, "Look-alikes")).to_have_count(2)
    assert sorted(rows(page, "Look-alikes").get_by_role("link").all_inner_texts()) == ["radio-2"] * 2 + ["twin"] * 2

    # The map's axes reach a sixth of the points' span, and 0.1, beyond them.
    points = api.get("/gallery/map").json()["maps"][0]["points"]
    area = page.get_by_role("img", name="Map of fingerprints").locator(".u-over")
    size, shares = area.bounding_box(), []
    for own, values in zip(points["radio-0"], zip(*points.values(), strict=True), strict=True):
        margin = (max(values) - min(values)) / 6 + 0.1
        shares.append((own - min(values) + margin) / (max(values) - min(values) + 2 * margin))
    area.click(position={"x": shares[0] * size["width"], "y": (1 - shares[1]) * size["height"]})
    expect(page.get_by_role("heading", level=1)).to_have_text("radio-0")

    bursts = api.get("/events", params={"kind": "verdict"}).json()["events"][0]["verdict"]["bursts"]
    offset_hz = median_high(burst["cfo_hz"] for burst in bursts)
    chart = page.get_by_role("img", name="Carrier offset over time")
    chart.locator(".u-over").hover()
    expect(chart).to_contain_text(f"Accepted · {offset_hz / 1e3:+.2f} kHz")
    expect(page.get_by_role("img", name="Score over time")).to_be_visible()


def test_revoking_and_deleting_ask_first_and_work_by_keyboard(api, page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    api.enrol(0, device_id="site:door.7")
    sign_in(page, "fleet")
    rows(page, "Devices").get_by_role("link").press("Enter")
    expect(button(page, "Revoke")).to_be_visible()
    press("Tab", "Tab", "Enter")
    expect(page.get_by_role("dialog", name="Revoke site:door.7?")).to_be_visible()
    press("Enter")  # focus starts on Cancel
    expect(button(page, "Revoke")).to_be_focused()
    assert api.identify(0)["decision"] == "accept"
    press("Enter", "Tab", "Enter")
    expect(button(page, "Reinstate")).to_be_focused()
    assert api.identify(0)["reason"] == "revoked"

    press("Tab", "Enter")
    expect(page.get_by_role("dialog", name="Delete site:door.7?")).to_contain_text("cannot be undone")
    press("Escape")
    assert api.get("/devices").json()["total"] == 1
    press("Enter", "Tab", "Enter")
    expect(page.get_by_text("No devices yet")).to_be_visible()
    assert api.get("/devices").json()["total"] == 0


def test_labels_stay_text(api, page):
    api.enrol(0)
    sign_in(page, "fleet/radio-0")
    button(page, "Edit labels").click()
    for name in ("Name", "Value"):
        page.get_by_label(name).fill(MARKUP)
    button(page, "Save").click()
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(2)
    assert api.get("/devices/radio-0").json()["labels"] == {MARKUP: MARKUP}
    page.goto(page.home + "#/fleet?search=<b>")
    expect(rows(page, "Devices")).to_contain_text(f"{MARKUP}: {MARKUP}")
    expect(page.locator("main img, main b")).to_have_count(0)
    # Were a page ever to try, the browser would refuse.
    assert page.evaluate("() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } }")


def test_a_large_fleet_is_searched_and_sorted_whole_but_drawn_a_page_at_a_time(browser, serve, tmp_path):
    write_fleet(tmp_path / "data", 300)
    api = serve()
    api.patch("/devices/node-00250", json={"revoked": True})
    with visit(browser, api.port) as page:
        sign_in(page, "fleet")
        names = rows(page, "Devices").get_by_role("link")
        expect(page.get_by_text("12 of 300")).to_be_visible()
        button(page, "Next").press("Enter")
        page.keyboard.press("Enter")
        expect(names).to_have_text([f"node-{number:05}" for number in range(24, 36)])
        button(page, "Device").click()
        expect(names.first).to_have_text("node-00299")
        page.get_by_label("Search").fill("NODE-0025")
        expect(names).to_have_count(10)
        page.get_by_label("Show").select_option("revoked")
        expect(names).to_have_text(["node-00250"])
