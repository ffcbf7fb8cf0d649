"""`/inspect`, and the page that takes a dropped capture."""

import base64
import re

import numpy as np
from playwright.sync_api import expect

from rffi_radio.simulator.dataset import write_recording
from rffi_radio.simulator.scene import usual_scene
from tests.console.harness import button, rows, sign_in
from tests.service.harness import recording

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, name, body):
    expect(page.get_by_label("Capture files")).to_be_attached()
    page.evaluate(DROP, [name, base64.b64encode(body).decode()])


def test_the_spectrogram_puts_a_tone_at_its_time_and_frequency(api):
    time = np.arange(1 << 16)
    sent = np.exp(2j * np.pi * time * np.where(time < 1 << 15, 0.25, -0.125)).astype("<c8").tobytes()
    settings = {"protocol": "wifi", "sample_rate": 20e6}
    for window, first, last in (({}, 0.25, -0.125), ({"first_sample": 40_000, "sample_count": 10**6}, -0.125, -0.125)):
        picture = api.send_samples("/inspect", (sent, settings), **window).json()["spectrogram"]
        levels = np.frombuffer(base64.b64decode(picture["levels"]), np.uint8).reshape(picture["rows"], -1)
        assert (0.5 - (1 + levels.argmin(0)[[0, -1]]) / picture["rows"]).tolist() == [first, last]
        assert picture["first_sample"] + picture["sample_count"] == len(time)
    for body, window, field in ((sent, {"first_sample": 1 << 16}, "first_sample"), (b"", {}, "body")):
        assert api.send_samples("/inspect", (body, settings), **window).json()["field"] == field


def test_inspection_finds_the_bursts_and_leaves_no_verdict(api):
    packets = usual_scene("lora").record(0, 0, 4)
    found = api.send_samples("/inspect", recording("lora", 0, 0, 4)).json()
    starts = packets.start_sample + packets.samples.shape[1] * np.arange(4)
    assert np.allclose([burst["start_sample"] for burst in found["bursts"]], starts, atol=8)
    assert (found["burst_samples"], found["causes"]) == (8 * 128 * 8, [])
    assert not api.get("/events", params={"kind": "verdict"}).json()["events"]


def test_one_of_two_radios_is_enrolled_from_a_dropped_file_and_then_identified(api, page):
    (busy, settings), (other, _) = recording("wifi", 0, 0, 24), recording("wifi", 1, 0, 6)
    sign_in(page, "capture")
    drop(page, "two.cfile", busy + other)
    expect(page.get_by_role("alert")).to_contain_text("two.cfile does not state its protocol")
    expect(page.get_by_label("Protocol")).to_be_focused()
    page.get_by_label("Protocol").select_option("wifi")
    page.get_by_label("Packet samples").fill(str(settings["packet_samples"]))
    page.get_by_label("Sample rate").fill("20M")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Spectrogram with 30 bursts marked")).to_be_visible()

    page.get_by_label("Device id").fill("door")
    for outcome in ("Enrolled door from 24 bursts (left out: 6 from other", "Already enrolled door"):
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    assert api.get("/devices/door").json()["bursts"] == 24
    button(page, "Identify").click()
    expect(rows(page, "Transmitters")).to_contain_text([re.compile(r"2\d accepted.* door"), "6 rejected"])
    with page.expect_response(re.compile("inspect.*first_sample")) as closer:
        button(page, "Previous burst").click()
    expect(page.get_by_text(re.compile("Burst 30 of 30.*No enrolled device matches"))).to_be_visible()
    assert closer.value.json()["spectrogram"]["first_sample"] > 28 * settings["packet_samples"]


def test_a_conflict_is_overridden_only_after_asking(api, page, tmp_path):
    api.enrol(0, "lora")
    write_recording(tmp_path / "again", usual_scene("lora").record(0, 0, 24), "again", "day-0")
    sign_in(page, "capture")
    page.get_by_label("Capture files").set_input_files(tmp_path / "again.sigmf-meta")
    expect(page.get_by_role("alert")).to_contain_text("again.sigmf-data")
    page.get_by_label("Capture files").set_input_files(tmp_path / "again.sigmf-data")
    page.get_by_label("Device id").fill("copy")
    page.keyboard.press("Enter")
    expect(page.get_by_text("These bursts match radio-0")).to_be_visible()
    button(page, "Enrol anyway…").click()
    assert api.get("/devices/copy").status_code == 404
    button(page, "Enrol anyway").click()
    expect(page.get_by_text("Enrolled copy")).to_be_visible()
    assert api.get("/devices/copy").json()["enrolments"][0]["forced"]


def test_a_wrong_setting_is_named(page):
    sign_in(page, "capture")
    page.get_by_text("Radio settings").click()
    page.get_by_label("Protocol").select_option("lora")
    page.get_by_label("Sample rate").fill("1e6")
    page.get_by_label("Spreading factor").select_option("8")
    drop(page, "meter.cfile", recording("lora", 0, 0, 3)[0])
    expect(page.get_by_role("alert").first).to_contain_text("set spreading factor 7")
    expect(button(page, "Enrol")).to_have_count(0)
