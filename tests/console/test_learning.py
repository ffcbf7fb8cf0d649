"""A learning period's progress, and the survey."""

import re

from playwright.sync_api import expect

from tests.console.harness import button, rows, sign_in
from tests.service.incidents.street import METERS, inventory, name, routine, send


def test_a_period_is_followed_and_finished_and_the_survey_says_what_it_protects(api, page):
    api.post("/learning", json=inventory(METERS[:3], days=2)).raise_for_status()
    send(api, routine(0, 25, METERS[:2]))
    sign_in(page, "coverage")
    expect(page.get_by_text("50% of 2 days")).to_be_visible()
    expect(rows(page, "Devices not learned")).to_have_text([re.compile(f"{name(METERS[2])}.*Not heard yet")])
    button(page, "Finish now…").click()
    button(page, "Finish now").click()
    expect(page.get_by_text("2 of 3 enrolled")).to_be_visible()
    survey = api.get("/survey").json()
    expect(page.locator(".tile", has_text="Protected devices")).to_contain_text(f"{survey['protected']} of 2")
    expect(rows(page, "Coverage by receiver")).to_contain_text([one["receiver"] for one in survey["receivers"]])
    assert "`" not in page.locator("main").inner_text()
