"""Nothing typed is lost, and nothing shown is another radio's."""

from playwright.sync_api import expect

from tests.console.harness import button, rows, sign_in, stall


def test_the_label_editor_drops_nothing_and_erases_nothing_of_others(api, page):
    api.enrol(0)
    api.patch("/devices/radio-0", json={"labels": {"old": "1", "poem": "two\nlines", "site": "roof"}})
    sign_in(page, "fleet/radio-0")
    button(page, "Edit labels").click()
    api.patch("/devices/radio-0", json={"label_changes": {"owner": "ana", "site": "cellar"}})
    names, values = page.get_by_label("Name"), page.get_by_label("Value")
    names.first.fill("renamed")
    values.last.fill("3")
    for name, complaint in (("", "The value “3” has no name"), (" site", "The name “site” is used twice")):
        names.last.fill(name)
        button(page, "Save").click()
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    names.last.fill("__proto__")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expected = {"renamed": "1", "poem": "two\nlines", "site": "cellar", "owner": "ana", "__proto__": "3"}
    assert api.get("/devices/radio-0").json()["labels"] == expected


def test_a_reused_id_shows_none_of_the_deleted_radios_history(api, page):
    api.enrol(0, device_id="door")
    api.identify(0)
    sign_in(page, "fleet/door")
    expect(page.get_by_text("The latest 1 verdict")).to_be_visible()
    api.delete("/devices/door")
    api.enrol(1, device_id="door")
    expect(page.get_by_text("Not heard yet")).to_be_visible()
    expect(rows(page, "Changes")).to_have_count(1)
    api.identify(1)
    page.get_by_role("link", name="See its verdicts").click()
    expect(rows(page, "Verdicts")).to_have_count(1)
    page.get_by_label("Only since it was enrolled").uncheck()
    expect(rows(page, "Verdicts")).to_have_count(2)


def test_a_delete_that_is_under_way_does_not_offer_to_be_cancelled(api, page):
    api.enrol(0)
    sign_in(page, "fleet/radio-0")
    held = stall(page, "**/devices/radio-0", "DELETE")
    button(page, "Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(button(page, "Cancel")).to_be_disabled()
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_contain_text("Waiting for the service")
    [delete] = held
    delete.fallback()
    expect(page.get_by_text("No devices yet")).to_be_visible()
