"""The first page, on two workers and with history that spans days."""

import re
import time
from itertools import groupby

import pytest
from playwright.sync_api import expect

from rffi_service.admin.backup import restore
from rffi_service.config import Config
from rffi_service.incidents.watch import FLUSH_S
from tests.console.harness import PHONE, button, off_the_screen, rows, sign_in, status, visit
from tests.console.story import HOURS, SILENT, SWAPPED, VICTIM, attack, three_incidents
from tests.service.harness import ServiceProcess, eventually
from tests.service.incidents.street import FIRST_MIDNIGHT_S, TOWN, WATCHED_FROM, incidents, name, routine, send

MARKUP = "<b>on it</b> `now`"


@pytest.fixture(scope="module")
def service(learned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-workers") / "data"
    restore(Config(data_dir=folder), learned)
    with ServiceProcess(folder, "--workers", "2") as started:
        started.api.headers["connection"] = "close"  # so that either worker may take each call
        # Two workers would store a fast replay out of order, and the long gaps would put the silence off.
        for _, uplinks in groupby(three_incidents(), lambda uplink: uplink.time_s // 7200):
            send(started.api, uplinks)
            time.sleep(FLUSH_S)
        eventually(lambda: len(incidents(started.api, state="open")) == 3)
        yield started


@pytest.fixture
def page(browser, service):
    with visit(browser, service.port) as opened:
        yield opened


def listed(page):
    return page.get_by_role("list", name="Incidents").get_by_role("link")


def opened(page):
    return page.get_by_role("region", name="Incident")


def test_the_first_page_opens_the_worst_incident_with_both_radios_drawn(page):
    sign_in(page)
    expect(listed(page)).to_contain_text(
        [f"posing as {name(VICTIM)}", f"taken the place of {name(SWAPPED)}", f"{name(SILENT)} has gone silent"]
    )
    began = page.evaluate("(s) => new Date(1e3 * s).getDate()", FIRST_MIDNIGHT_S + attack()[0].time_s)
    for fact in (f"Address{TOWN.address(VICTIM)}", f"Since{began} ", "20 packets", "The enrolled radio is sending too"):
        expect(opened(page)).to_contain_text(fact)
    for title in ("Fingerprint", "Carrier offset"):
        chart = page.get_by_role("img", name=f"{title} over time")
        expect(chart.locator(".legend span")).to_have_text(["The enrolled radio", "The other radio"])
    times, owner, other = page.get_by_role("img", name="Fingerprint over time").evaluate("(box) => box.plot.data")
    drawn = [time_s - FIRST_MIDNIGHT_S for time_s, score in zip(times, other, strict=True) if score is not None]
    assert drawn == pytest.approx([uplink.time_s for uplink in attack()], abs=0.1)
    assert times[-1] - times[0] > (HOURS - 12) * 3600
    assert min(filter(None, owner)) > max(filter(None, other))
    expect(page.get_by_title("Coverage")).to_contain_text(re.compile("3 of 3 working.*6 of 6 enrolled.*6 of 6"))


def test_the_spoofer_is_a_link_to_its_own_row_and_its_address_finds_it_on_each_page(page):
    address = TOWN.address(VICTIM)
    sign_in(page)
    opened(page).get_by_role("link", name="a radio that is not enrolled").click()
    expect(page.get_by_text("The radio that sent the burst of")).to_be_visible()
    expect(rows(page, "Strangers")).to_have_text([re.compile(f"{address}Poses as {name(VICTIM)}")])
    for title, label, found, text in (
        ("Incidents", "Address", listed(page), f"posing as {name(VICTIM)}"),
        ("Fleet", "Search", rows(page, "Devices"), name(VICTIM)),
        ("Verdicts", "Address", rows(page, "Verdicts"), f"address {address}"),
    ):
        page.get_by_role("link", name=title, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        page.get_by_label(label).fill("-".join(re.findall("..", address.upper())))
        page.wait_for_url(re.compile(r"\?"))
        expect(found.filter(has_not_text=text)).to_have_count(0)
        expect(found.first).to_contain_text(text)


def test_a_far_receiver_does_not_mark_a_learned_device_down(page):
    sign_in(page, "fleet")
    expect(rows(page, "Devices").locator("[data-title=Enrolment] .badge")).to_have_text(["Good"] * 6)


def test_nothing_is_off_the_screen_of_a_phone(page):
    page.set_viewport_size(PHONE)
    sign_in(page)
    for route, shown in (
        ("incidents", "The other radio"),
        ("verdicts", "Matches the fingerprint"),
        ("coverage", "No fault seen"),
        ("strangers", "Poses as"),
        ("fleet", "Own bursts accepted"),
        (f"fleet/{name(VICTIM)}", "See the incident"),
        ("models", "Runs on"),
    ):
        page.goto(f"{page.home}#/{route}")
        expect(page.get_by_text(shown).first).to_be_attached()
        eventually(lambda: off_the_screen(page) == [])


def test_triage_happens_there_and_can_be_undone(page, service):
    api, [changed] = service.api, incidents(service.api, kind="radio_changed")
    sign_in(page)
    listed(page).nth(1).click()
    expect(page).to_have_url(re.compile(f"#/incidents/{changed['id']}$"))
    button(page, "Acknowledge…").click()
    page.get_by_label("Note").fill(MARKUP)
    with page.expect_response(re.compile(r"incidents/\d+$")):
        pass  # a refresh leaves what is typed alone
    button(page, "Acknowledge").click()
    expect(opened(page)).to_contain_text(re.compile(f"Acknowledged.*Note{MARKUP}"))

    button(page, "Resolve…").click()
    page.get_by_label("The radio was replaced").check()
    button(page, "Resolve").click()
    expect(opened(page)).to_contain_text(f"ResolutionThe radio was replacedNote{MARKUP}")
    expect(listed(page)).to_have_count(2)
    assert any(one["retired"] for one in api.get(f"/devices/{name(SWAPPED)}").json()["enrolments"])

    page.reload()
    button(page, "Reopen…").click()
    button(page, "Reopen").click()
    expect(listed(page)).to_have_count(3)
    assert not any(one["retired"] for one in api.get(f"/devices/{name(SWAPPED)}").json()["enrolments"])


def test_a_silent_receiver_is_shown_and_a_stopped_service_is_not_live(page, service):
    """The last test on this service."""
    dead = service.api.get("/receivers").json()["sensors"][0]["receiver"]
    # Two workers store a fast replay out of order. That looks like long gaps, after which the service is more patient.
    for later in range(0, 100, 10):
        send(service.api, routine(WATCHED_FROM + HOURS + later, 10), only={"north", "east", "west"} - {dead})
        if any(one["kind"] == "receiver_silent" for one in incidents(service.api)):
            break
    sign_in(page, "coverage")
    rows(page, "Receivers").filter(has_text=f"{dead}Silent").get_by_role("link").click()
    expect(opened(page)).to_contain_text(f"The receiver {dead} hears nothing")
    expect(status(page)).to_have_text("Live")
    service.process.terminate()
    expect(status(page)).to_contain_text("Not live since")
