import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from rffi.main import app
from rffi_inference.model import Model, context_of
from rffi_matching.fingerprints import Dated
from rffi_matching.gallery import Gallery
from rffi_radio.simulator.dataset import write_dataset
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_store.bundle import FRAME, Bundle
from rffi_store.store import ModelStore
from tests.service.harness import ServiceProcess, recording
from tests.store.test_bundle import unpack_format_1
from tests.training.test_data import write_wisig

QUICK = ("simulation.rehearsal_fleets=4", "training.epochs=1", "training.steps=10")
FROM_SCRATCH = ("training.from_starter=false", "simulation.calibration_fleets=12", "training.learning_rate=0.004")
SMALL_PAPER = ("simulation.calibration_fleets=6", "training.epochs=1", "network.channels=[4]", "network.blocks=1")


def write_captures(folder, scene, frames=False):
    write_dataset(folder, scene, range(6), range(2), 24, frames)
    return folder


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    return write_captures(tmp_path_factory.mktemp("captures"), usual_scene("wifi"))


@pytest.fixture(scope="module")
def whole_frames(tmp_path_factory):
    return write_captures(tmp_path_factory.mktemp("frames"), usual_scene("wifi"), frames=True)


def rffi(*arguments, changes=()):
    settings = [part for change in changes for part in ("--set", change)]
    result = CliRunner().invoke(app, [*map(str, arguments), *settings, "--json"], catch_exceptions=False)
    return result, json.loads(result.stdout)


def train(data, recipe, cache, changes):
    result, said = rffi("train", data, "--recipe", recipe, "--data-dir", cache.parent, changes=changes)
    assert result.exit_code == 0, result.stderr
    return Model(ModelStore(cache.parent / "models").open(said["model"]), "cpu")


def heard(model, device, day, packets):
    """Fingerprints of whole frames."""
    scene = usual_scene(model.protocol)
    sent = scene.record(device, day, packets, scene.address(device))
    return model.fingerprint(model.front_end.analyse(sent.samples.ravel(), sent.settings), sent.settings)


def verdicts_on_another_day(model, senders):
    """Devices 0 to 5 are enrolled. Returns four matches for each sender."""
    context = context_of(usual_scene(model.protocol).settings)
    templates = [model.template(str(n), context, [Dated(heard(model, n, 0, 20), np.zeros(20))]) for n in range(6)]
    gallery = Gallery(model.calibration, templates)
    return [gallery.match(context, heard(model, sender, 5, 4)) for sender in senders]


def share_named(model):
    found = verdicts_on_another_day(model, range(6))
    return np.mean([match.candidates[0]["device_id"] == str(n) for n, own in enumerate(found) for match in own])


def test_captures_become_a_running_service_that_names_their_devices(captures, cache, tmp_path):
    data_dir = cache.parent
    admin.promote(data_dir, train(captures, "wifi", cache, QUICK).name)  # the same again is surely no worse
    result, said = rffi(
        "train", captures, "--recipe", "wifi", "--data-dir", data_dir, "--promote", "--enroll", changes=QUICK
    )
    assert (result.exit_code, said["promoted"], len(said["enrolled"])) == (0, True, 6), result.stderr
    assert not list(cache.glob("*.checkpoint"))
    with ServiceProcess(data_dir) as service:
        for device in range(6):
            verdict = service.api.send_samples("/identify", recording("wifi", device, 2, 8)).json()
            assert (verdict["device_id"], verdict["model"]) == (f"device-{device}", said["model"]), verdict

    _, report = rffi("evaluate", captures, "--data-dir", data_dir, "--out", tmp_path, "--save")
    assert report == json.loads((tmp_path / "report.json").read_text())
    assert report["strangers"] == said["strangers"]
    assert {name: figure["value"] for name, figure in report["figures"].items()} == said["held_out"]["figures"]
    assert (tmp_path / "report.html").read_text().count("<img") == 7
    assert (report["recipe"]["name"], report["training"]["seed"], len(report["training"]["epochs"])) == ("wifi", 0, 1)
    with np.load(tmp_path / "scores.npz") as saved:
        assert len(saved["embedding"]) == len(saved["score"]) == report["bursts"]["tested"]
        assert (saved["candidate"] == saved["device"])[saved["enrolled"]].mean() == report["figures"]["rank1"]["value"]


@pytest.mark.parametrize("start", [(), FROM_SCRATCH], ids=["starter", "scratch"])
@pytest.mark.parametrize("data", ["captures", "whole_frames"])
def test_a_trained_model_judges_whole_frames_whether_or_not_its_data_had_any(request, cache, data, start):
    model = train(request.getfixturevalue(data), "wifi", cache, (*QUICK, *start))
    assert np.isfinite(heard(model, 0, 0, 2).errors).all()
    assert share_named(model) >= 0.9
    strangers = [match.decision == "accept" for own in verdicts_on_another_day(model, range(6, 26)) for match in own]
    assert np.mean(strangers) <= 0.05


def test_narrow_lora_headers_are_trained_on_and_reported(cache, tmp_path):
    scene = usual_scene("lora")
    narrow = replace(scene, settings=scene.settings.but(segment="header", sample_rate=125e3))
    data = write_captures(tmp_path / "narrow", narrow)
    model = train(data, "lora", cache, QUICK)
    _, report = rffi("evaluate", data, "--model", model.name, "--data-dir", cache.parent, "--out", tmp_path)
    assert report["bursts"] == {"tested": 6 * 24, "unusable": 0}
    found = {name: figure["value"] for name, figure in report["figures"].items()}
    assert found == model.bundle.manifest.held_out.figures
    assert (tmp_path / "report.html").read_text().count("<img") == 7


@pytest.mark.parametrize("protocol", ["wifi", "lora"])
def test_a_papers_recipe_trains_exports_and_serves(cache, tmp_path, protocol):
    write_dataset(tmp_path, usual_scene(protocol), range(3), range(2), 6)
    model = train(tmp_path, f"{protocol}-paper", cache, (*SMALL_PAPER, "network.embedding=8"))
    assert FRAME not in model.bundle.files()
    assert share_named(model) >= 0.8


@pytest.mark.parametrize("protocol", ["wifi", "lora"])
def test_a_bundle_of_format_1_serves_and_is_evaluated(tmp_path, protocol):
    folder = unpack_format_1(protocol, tmp_path / "old")
    assert share_named(Model(Bundle.open(folder), "cpu")) >= 0.9
    data_dir, data = tmp_path / "data", write_captures(tmp_path / "captures", usual_scene(protocol))
    admin.active_bundle(data_dir, protocol)
    name = ModelStore(data_dir / "models").publish(Bundle.open(folder).files()).name
    _, report = rffi("evaluate", data, "--model", name, "--data-dir", data_dir, "--out", tmp_path)
    assert report["figures"]["rank1"]["value"] >= 0.9
    assert (tmp_path / "report.html").read_text().count("<img") == 6


def test_a_model_trained_on_wisig_rows_serves_raw_bursts_but_is_not_promoted_unseen(cache, tmp_path):
    data_dir, rows = cache.parent, write_wisig(tmp_path / "ManySig.pkl", [0, 1]).path
    before = admin.active_bundle(data_dir, "wifi").name
    result, said = rffi(
        "train", rows, "--recipe", "wifi-paper", "--data-dir", data_dir, "--promote", changes=SMALL_PAPER
    )
    assert (result.exit_code, admin.active_bundle(data_dir, "wifi").name) == (1, before)
    assert "not promoted" in result.stderr

    model, packets = Model(ModelStore(data_dir / "models").open(said["model"])), usual_scene("wifi").record(0, 0, 3)
    assert model.bundle.manifest.front_end.equaliser == "mmse"
    assert model.bundle.manifest.front_end.keep_cfo
    _, report = rffi("evaluate", rows, "--model", said["model"], "--data-dir", data_dir, "--out", tmp_path)
    assert list(report["ablations"]) == ["offset_alone", "network_alone", "all_evidence"]
    assert report["accuracy_by_snr"][-1]["snr_db"] == 0
    prints = model.fingerprint(model.front_end.analyse(packets.samples.ravel(), packets.settings), packets.settings)
    assert len(prints) == 3
    assert np.isfinite(prints.rows).all()


def test_doctor_times_the_starters_and_makes_no_folder(tmp_path):
    _, said = rffi("doctor", "--data-dir", tmp_path / "none")
    assert [model["name"] for model in said["models"]] == ["wifi/starter", "lora/starter"]
    for model in said["models"]:
        assert ("cuda" in model["microseconds_per_burst"]) == (model["cuda_fault"] is None)
    assert not (tmp_path / "none").exists()
