"""A capture is read with the settings that the form shows, and no others."""

import re

from playwright.sync_api import expect

from rffi_radio.simulator.dataset import write_recording
from rffi_radio.simulator.scene import usual_scene
from tests.console.harness import PHONE, button, off_the_screen, rows, sign_in
from tests.console.test_capture import drop
from tests.service.harness import eventually, recording

NUMBERS = {
    1e6: ["1,000,000", "1.000.000", "1 000 000", "1'000'000", "1e6", "1M", "1 MS/s", "1000k", "1,000,000.0 Hz"],
    250e3: ["250,000", "250k", ".25M"],
    868.1e6: ["868.1M", "868,1 MHz", "868.100M", "868.100.000,0"],
    None: ["868,100M", "1,00,0", "1.000.0", "1,000.000,000", "1M2", "-1M", "fast", "1 2"],
}


def pair(folder, device, packets=24):
    folder.mkdir()
    write_recording(folder / "capture", usual_scene("lora").record(device, 0, packets), "capture", "day-0")
    return [folder / "capture.sigmf-meta", folder / "capture.sigmf-data"]


def test_a_number_is_read_as_it_is_meant_or_refused(page):
    sign_in(page, "capture")
    read = "(text) => import('./console/quantities.js').then((module) => module.readQuantity(text) || null)"
    for value, spellings in NUMBERS.items():
        assert {text: page.evaluate(read, text) for text in spellings} == dict.fromkeys(spellings, value)
    page.get_by_text("Radio settings").click()
    page.get_by_label("Protocol").select_option("lora")
    page.get_by_label("Sample rate").fill("1,000k")
    drop(page, "meter.cfile", recording("lora", 0, 0, 3)[0])
    expect(page.get_by_role("alert")).to_contain_text("Sample rate: “1,000k” is not clear as a number")
    page.get_by_label("Sample rate").fill("1,000,000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("at 1 MS/s")).to_be_visible()


def test_enrol_uses_the_settings_that_were_typed_and_not_applied(api, page, tmp_path):
    api.enrol(0, "lora")
    sign_in(page, "capture")
    page.get_by_label("Capture files").set_input_files(pair(tmp_path / "few", 0, 5))
    page.get_by_label("Device id").fill("radio-0")
    page.get_by_text("Radio settings").click()
    page.get_by_label("Receiver").fill("roof")
    page.get_by_label("Spreading factor").select_option("9")
    button(page, "Enrol").click()
    expect(page.get_by_text("The settings that you typed find other bursts")).to_be_visible()
    page.get_by_label("Spreading factor").select_option("")
    page.get_by_label("Receiver").fill("")
    button(page, "Apply").click()
    expect(page.get_by_label("Device id")).to_have_value("radio-0")

    page.get_by_label("Device id").fill("gate")
    page.get_by_label("Capture files").set_input_files(pair(tmp_path / "other", 2, 5))
    expect(page.get_by_text("5 bursts found")).to_be_visible()
    page.get_by_label("Receiver").fill("roof")
    button(page, "Enrol").click()
    expect(page.get_by_text(re.compile("Enrolled gate.*It is pending.*Receiver roof"))).to_be_visible()
    assert [one["receiver"] for one in api.get("/devices/gate").json()["templates"]] == ["roof"]


def test_a_template_that_is_pending_beside_an_active_one_is_called_pending(api, page, tmp_path):
    api.enrol(0, "lora", receiver="roof")
    sign_in(page, "capture")
    page.get_by_text("Radio settings").click()
    page.get_by_label("Receiver").fill("cellar")
    folder = tmp_path / "later"
    folder.mkdir()
    write_recording(folder / "later", usual_scene("lora").record(0, 1, 8), "later", "day-1")
    page.get_by_label("Capture files").set_input_files(sorted(folder.iterdir()))
    page.get_by_label("Device id").fill("radio-0")
    page.keyboard.press("Enter")
    expect(page.get_by_text("It is pending on this receiver and setting")).to_be_visible()


def test_nothing_of_the_last_capture_carries_over_unasked(page, tmp_path):
    first, second = pair(tmp_path / "first", 0, 3), pair(tmp_path / "second", 1, 4)
    sign_in(page, "capture")
    files = page.get_by_label("Capture files")
    files.set_input_files(first)
    page.get_by_text("Radio settings").click()
    page.get_by_label("Sample rate").fill("2M")
    button(page, "Apply").click()
    expect(page.get_by_text("at 2 MS/s")).to_be_visible()

    files.set_input_files(second[1])
    expect(page.locator(".drop strong")).to_have_text("capture.sigmf-data")
    expect(page.locator(".alert.bad")).to_be_visible()
    files.set_input_files(second[0])
    expect(page.get_by_text("4 bursts found")).to_be_visible()
    expect(page.get_by_text("at 1 MS/s")).to_be_visible()
    button(page, "Use them for this one too").click()
    expect(page.get_by_text("at 2 MS/s")).to_be_visible()


def test_a_double_click_logs_each_verdict_once_and_a_phone_shows_them(api, page, tmp_path):
    page.set_viewport_size(PHONE)
    sign_in(page, "capture")
    page.get_by_label("Capture files").set_input_files(pair(tmp_path / "one", 0, 3))
    button(page, "Identify").dblclick()
    expect(rows(page, "Transmitters").first).to_contain_text("rejected")
    button(page, "Identify").click()
    expect(page.get_by_text("in the log already")).to_be_visible()
    assert len(api.get("/events", params={"kind": "verdict"}).json()["events"]) == 3
    expect(page.locator(".legend")).to_have_text("Rejected")
    eventually(lambda: off_the_screen(page) == [])
