"""Keys, the content security policy, and what is served without either."""

import re
from typing import get_args

from playwright.sync_api import expect

from rffi_matching.decisions import Reason
from rffi_service.console.files import FILES
from rffi_service.database.incident_records import Kind, Resolution, State
from tests.console.harness import button, sign_in
from tests.service.harness import ADMIN_KEY, Api


def test_only_the_listed_files_are_served_and_each_under_a_strict_policy(api):
    with Api(api.port, key=None) as anyone:
        for path in FILES:
            policy = anyone.get(path).raise_for_status().headers["content-security-policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
        assert anyone.get("/console/files.py").status_code == 401
    assert api.get("/console/%2e%2e/files.py").status_code == 404


def test_only_an_admin_key_opens_it_and_only_until_it_is_revoked(api, page):
    sensor, operator = (api.post("/keys", json={"name": s, "scopes": [s]}).json() for s in ("identify", "admin"))
    for key, refusal in (("wrong", "unknown or revoked"), (sensor["key"], "admin scope")):
        sign_in(page, key=key)
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    sign_in(page, key=operator["key"])
    expect(page.get_by_text("No unresolved incidents")).to_be_visible()
    page.reload()
    expect(page.get_by_text("No unresolved incidents")).to_be_visible()
    api.delete(f"/keys/{operator['key_id']}")
    expect(page.get_by_role("alert")).to_contain_text("no longer accepts that key")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_an_empty_service_says_so_on_every_page_and_a_lost_one_too(page):
    sign_in(page)
    for name, text in (
        ("Fleet", "No devices yet"),
        ("Coverage", "No learning period yet"),
        ("Strangers", "No stranger keeps coming back"),
        ("Capture", "Drop a capture here"),
        ("Models", "Nothing timed yet"),
        ("Verdicts", "No verdicts yet"),
    ):
        page.get_by_role("link", name=name, exact=True).press("Enter")
        expect(page.get_by_text(text)).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.goto(page.home + "#/fleet/nobody")
    expect(page.get_by_text("This device is not enrolled")).to_be_visible()
    button(page, "Sign out").click()
    expect(page.get_by_label("Admin key")).to_be_focused()

    for module, name, codes in (
        ("words", "REASONS", Reason),
        ("incident-words", "KINDS", Kind),
        ("incident-words", "INCIDENT_STATES", State),
        ("incident-words", "RESOLUTIONS", Resolution),
    ):
        explained = page.evaluate(f"import('./console/{module}.js').then((words) => Object.keys(words.{name}))")
        assert set(explained) == set(get_args(codes))


def test_the_api_docs_make_a_call_with_nothing_from_other_hosts(page):
    page.goto(page.home + "docs")
    button(page, "Authorize").click()
    page.get_by_label("auth-bearer-value").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    button(page, "Close").click()
    page.get_by_text("List Receivers").click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(re.compile(r'200.*"receivers": \[\]', re.S))
