"""What the commands say about damaged and misread captures."""

import json

import numpy as np
import pytest

from benchmarks.faults.harm import step_gain
from rffi import ServiceError
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.simulator.scene import usual_scene
from tests.cli.air import FLAGS, SCENE, WIFI, packets


def through_agc(sent):
    return np.array(
        [step_gain(row, round(start) + 40, -6) for row, start in zip(sent.samples, sent.start_sample, strict=True)]
    )


def test_a_damaged_frame_is_inconclusive_and_shows_whom_it_claims(client, run, tmp_path):
    address = SCENE.address(0)
    sent = SCENE.record(0, 0, 25, address)
    client.enroll("camera", sent.samples, address=address, **WIFI)
    through_agc(sent)[:3].tofile(tmp_path / "agc.cfile")
    lines = run("scan", tmp_path / "agc.cfile", "--decode", *FLAGS).stdout.splitlines()
    assert len(lines) == 3
    assert all(line.endswith(f"{address}  inconclusive  damaged: gain_step (claims camera)") for line in lines)
    assert "3 of 3 bursts have a step in gain" in run("inspect", tmp_path / "agc.cfile", *FLAGS).stdout


def test_enrolment_skips_damaged_bursts_and_says_so(client):
    sent = SCENE.record(0, 0, 30)
    enrolled = client.enroll("camera", np.r_[sent.samples[:22], through_agc(sent)[22:]], **WIFI)
    assert (enrolled["bursts_used"], enrolled["bursts_skipped"]["damaged"]) == (22, 8)
    with pytest.raises(ServiceError, match="30 damaged: gain_step"):
        client.enroll("other", through_agc(sent), **WIFI)


def test_nothing_is_enrolled_from_a_body_that_is_mostly_misread(client):
    stretched = np.array([downconvert(row, 20e6, 20.1e6)[: len(row)] for row in packets(0)])
    with pytest.raises(ServiceError, match="wrong settings"):
        client.enroll("camera", np.r_[packets(0)[:2], stretched], **WIFI)


def test_each_capture_of_a_retuned_recording_is_heard_at_its_own_tuning(client, run, tmp_path):
    sent = usual_scene("lora").record(0, 0, 4)
    first, second = sent.samples[:2].ravel(), sent.samples[2:].ravel()
    second = (second - second.mean()) * np.exp(-2j * np.pi * 20e3 / 1e6 * np.arange(len(second)))
    np.r_[first, second].astype(np.complex64).tofile(tmp_path / "a.sigmf-data")
    header = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "rffi:protocol": "lora"}
    captures = [{"core:sample_start": at, "core:frequency": hz} for at, hz in ((0, 868.1e6), (len(first), 868.12e6))]
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": header, "captures": captures}))
    bursts = [verdict["bursts"][0] for verdict in run("scan", tmp_path / "a.sigmf-meta", "--json").lines]
    assert [burst["cfo_hz"] for burst in bursts] == pytest.approx(sent.cfo_hz, abs=30)
    starts = sent.start_sample + np.arange(4) * sent.samples.shape[1]
    assert [burst["start_sample"] for burst in bursts] == pytest.approx(starts, abs=4)


def test_lora_that_is_sent_as_wifi_is_told_so(run, tmp_path):
    usual_scene("lora").record(0, 0, 1).samples.tofile(tmp_path / "a.cfile")
    with pytest.raises(ValueError, match="pass --protocol lora"):
        run("inspect", tmp_path / "a.cfile", "--protocol", "wifi", "--sample-rate", "1M")
