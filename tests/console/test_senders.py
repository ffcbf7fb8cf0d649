"""Who a refused burst is put down to, and the strangers."""

import re

from playwright.sync_api import expect

from tests.console.harness import button, rows, sign_in, visit
from tests.service.conftest import serving
from tests.service.harness import probe, recording
from tests.service.mirrored import publish_mirrored
from tests.service.radios import altered

STRANGER = 7


def test_a_row_names_a_culprit_and_never_a_bystander(api, page):
    for device in range(3):
        api.enrol(device, "lora")
    api.patch("/devices/radio-2", json={"revoked": True})
    for radio, claim in ((2, 2), (STRANGER, 2), (1, 0), (STRANGER, 0), (STRANGER, 0)):
        api.send_samples("/verify", probe("lora", radio), device_id=f"radio-{claim}")

    def with_a_near_miss(route):
        """No simulated radio is sure to make one, so the newest verdict is turned into one."""
        answer = api.get(route.request.url).json()
        answer["events"][0]["sender"] = {"kind": "near_miss", "device_id": "radio-0"}
        answer["events"][0]["verdict"]["evidence"] = {"hardware": -0.2, "carrier_offset": 0.1}
        route.fulfill(json=answer)

    page.route("**/events?*kind=verdict*", with_a_near_miss)
    sign_in(page, "verdicts")
    verdicts = rows(page, "Verdicts")
    expect(verdicts.locator("td.prose")).to_have_text(
        [
            "Not quite close enough to radio-0 to accept · 4 bursts",
            "Claimed to be radio-0, but does not match it. Sent by a radio that is not enrolled · 4 bursts",
            "Claimed to be radio-0, but does not match it. Sent by the enrolled device radio-1 · 4 bursts",
            "Claimed to be radio-2, which is revoked. Sent by a radio that is not enrolled · 4 bursts",
            "Sent by a revoked or replaced radio of radio-2 · 4 bursts",
        ]
    )
    expect(verdicts.locator(".badge")).to_have_text(["Near miss"] + ["Rejected"] * 4)
    verdicts.nth(2).get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Confidence0\.\d+% that it is radio-0"))
    page.keyboard.press("Escape")
    verdicts.nth(1).get_by_role("link", name="a radio that is not enrolled").click()
    expect(page.get_by_text("The radio that sent the burst of")).to_be_visible()
    expect(rows(page, "Strangers")).to_have_count(1)


def test_a_fused_verdict_gives_its_total_and_its_median_snr(api, page):
    api.enrol(0)
    bursts = api.send_samples("/identify", recording("wifi", 0, 0, 41)).json()["bursts"]
    sign_in(page, "verdicts")
    median_db = sorted(burst["snr_db"] for burst in bursts)[20]
    assert abs(int(rows(page, "Verdicts").locator("[data-title=SNR]").inner_text().split()[0]) - median_db) <= 0.5
    expect(rows(page, "Verdicts")).to_contain_text("41 bursts")
    rows(page, "Verdicts").get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("The first 8 of 41 bursts")


def test_a_stranger_is_counted_whole_by_every_worker_through_spoofing_a_promotion_and_a_restart(browser, tmp_path):
    def counted(api):
        with visit(browser, api.port) as page:
            sign_in(page, "strangers")
            expect(rows(page, "Strangers").locator("[data-title=Bursts]")).to_have_text(["60"])

    tens = [altered(recording("wifi", STRANGER, 0, 60), lambda all_, at=at: all_[at::6]) for at in range(6)]
    with serving(tmp_path) as first, serving(tmp_path) as second:
        first.enrol(0)
        for api, sent in zip([first, second] * 3, tens[:5], strict=False):
            assert api.send_samples("/identify", sent).json()["reason"] == "unknown_transmitter"
        assert second.send_samples("/verify", tens[5], device_id="radio-0").json()["reason"] == "claim_mismatch"
        counted(second)
        counted(first)
        first.post("/models/promote", json={"name": publish_mirrored(tmp_path, "wifi")}).raise_for_status()
        counted(second)
    with serving(tmp_path) as api, visit(browser, api.port) as page:
        sign_in(page, "strangers")
        button(page, "Enrol…").click()
        page.get_by_label("Device id").fill("gate")
        button(page, "Enrol").click()
        expect(rows(page, "Templates").locator("[data-title=Bursts]")).to_have_text(["60"])
