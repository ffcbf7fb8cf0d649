"""Verdicts, strangers and models."""

import re

import numpy as np
from playwright.sync_api import expect

from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin.backup import restore
from rffi_service.config import Config
from rffi_store.bundle import starter
from tests.console.harness import button, rows, sign_in, visit
from tests.service.harness import probe, recording
from tests.service.radios import enrol, heard
from tests.service.test_formats import FOLDERS


def test_verdicts_arrive_with_their_reasons_and_can_be_filtered(api, page):
    api.enrol(0)
    sign_in(page, "verdicts")
    verdicts = rows(page, "Verdicts")
    assert api.identify(0)["decision"] == "accept"
    expect(verdicts).to_contain_text([re.compile("Accepted.*Matches the fingerprint of radio-0")])
    api.send_samples("/verify", probe("wifi", 1), device_id="radio-0")
    api.send_samples("/identify", (bytes(8000), {"protocol": "wifi", "sample_rate": 20e6}), {"x-request-id": "quiet-1"})
    expect(verdicts).to_contain_text(["No burst was found", "Claimed to be radio-0, but does not match it", "Accepted"])

    verdicts.first.get_by_role("button").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("quiet-1")
    page.keyboard.press("Escape")

    page.keyboard.press("/")
    page.keyboard.insert_text("radio-0")
    expect(verdicts).to_have_count(2)
    page.get_by_label("Decision").select_option("reject")
    expect(verdicts).to_have_count(1)
    page.reload()
    expect(verdicts).to_have_text([re.compile("Rejected")])
    page.get_by_label("Reason").select_option("clipped")
    expect(page.get_by_text("No verdict matches")).to_be_visible()


def test_a_verdict_shows_its_evidence(api, page):
    api.enrol(0)
    evidence = api.identify(0)["evidence"]
    sign_in(page, "verdicts")
    rows(page, "Verdicts").first.get_by_role("button").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"hardware {evidence['hardware']:.1f}, carrier offset")


def test_a_better_starter_is_announced(serve, browser, tmp_path):
    restore(Config(data_dir=tmp_path / "old"), FOLDERS / "1" / "backup.zip")
    api = serve("old")
    with visit(browser, api.port) as page:
        sign_in(page)
        expect(page.get_by_text("a better starter is waiting")).to_have_count(2)
        page.get_by_role("link", name="Models").click()
        api.post("/models/promote", json={"name": "wifi/starter"}).raise_for_status()
        expect(page.locator(".alert code")).to_have_text(["rffi models promote lora/starter"])


def test_receivers_say_whether_they_are_calibrated(api, page):
    api.enrol(0)
    api.enrol(1)
    enrol(api, "radio-0", heard("wifi", 0, receiver="roof"), force=True)
    sign_in(page, "coverage")
    expect(rows(page, "Calibration").locator(".badge")).to_have_text(["Calibrated", "Not calibrated"])


def test_a_flood_is_skipped_and_paging_back_misses_nothing(api, page):
    body, settings = recording("wifi", 0, 0, 20)
    sign_in(page, "verdicts")
    expect(page.get_by_text("No verdicts yet")).to_be_visible()
    button(page, "Pause").click()
    api.send_samples("/scan", (body * 26, settings)).raise_for_status()
    api.send_samples("/identify", (bytes(8000), {"protocol": "lora", "sample_rate": 1e6}))
    button(page, "Resume").click()
    verdicts = page.locator("tbody tr")
    expect(verdicts.first).to_contain_text("No burst")
    for shown in (50, 300):
        expect(verdicts).to_have_count(shown)
        page.locator("button.more").press("Enter")
    expect(verdicts).to_have_count(521)
    expect(page.locator("button.more")).to_have_count(0)


def test_strangers_are_grouped_by_radio(api, page):
    api.enrol(0)
    for device, packets in ((1, 9), (2, 5)):
        api.send_samples("/scan", recording("wifi", device, 0, packets))
    sign_in(page, "strangers")
    strangers = rows(page, "Strangers")
    expect(strangers.locator("td:nth-child(3)")).to_have_text(["9", "5"])
    expect(strangers.get_by_role("link")).to_have_count(0)  # the nearest device is no party to it
    shown_khz = float(strangers.first.locator("td").nth(3).inner_text().removesuffix(" kHz"))
    assert abs(1e3 * shown_khz - np.median(usual_scene("wifi").record(1, 0, 9).cfo_hz)) < 1000


def test_models_show_their_figures_processor_and_latency(api, page):
    for _ in range(3):
        api.identify(0)
    sign_in(page, "models")
    for protocol in ("wifi", "lora"):
        card = page.locator("section", has_text=f"{protocol}/1")
        expect(card).to_contain_text("Runs on CPU")
        figures = starter(protocol).manifest.held_out.figures
        expect(card.locator("tbody tr")).to_have_count(len(figures))
        shown = sorted(float(text.removesuffix("%")) for text in card.locator("td.number").all_inner_texts())
        assert np.allclose(shown, 100 * np.sort(list(figures.values())), atol=0.051)
    expect(rows(page, "Latency")).to_have_count(1)
    _, answered, mean, *_ = rows(page, "Latency").locator("td").all_inner_texts()
    value, unit = mean.split()
    mean_s = api.metric("rffi_request_seconds_sum", endpoint="/identify") / 3
    assert answered == "3" and np.isclose(float(value) * {"µs": 1e-6, "ms": 1e-3, "s": 1}[unit], mean_s, rtol=0.06)
