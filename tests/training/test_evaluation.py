from dataclasses import replace

import numpy as np
import pytest

from rffi_radio.front_end import FrontEndSpec
from rffi_radio.simulator.dataset import write_dataset
from rffi_radio.simulator.scene import usual_scene
from rffi_store.bundle import starter
from rffi_training.data.loading import Source
from rffi_training.data.split import split_table
from rffi_training.evaluation import noise
from rffi_training.evaluation.ablations import ablations
from rffi_training.evaluation.figures import figures, figures_with_intervals
from rffi_training.evaluation.report import render
from rffi_training.evaluation.summary import look_alikes, summarise
from rffi_training.evaluation.trial import run_trial
from rffi_training.evaluation.waveform import received_and_fitted
from rffi_training.starters import held_out


@pytest.fixture(scope="module")
def trial(fleet, cache):
    return run_trial(starter("wifi"), fleet, split_table(fleet, fleet.names.devices[4:]), cache)


@pytest.mark.parametrize("protocol", ["wifi", "lora"])
def test_the_starters_name_unseen_devices_on_another_day(protocol, cache):
    for found in (starter(protocol).manifest.held_out.figures, held_out(starter(protocol), 1, cache).figures):
        assert found["accuracy"] >= 0.75  # of 30, from the preamble's eight values
        assert found["rank1"] >= 0.95


def test_figures_and_intervals_when_one_device_is_always_taken_for_another(trial):
    confused = replace(trial, named=np.where(trial.truth == 1, 0, trial.truth))
    found = figures(confused)
    expected = {"accuracy": 3 / 4, "recall": 3 / 4, "precision": (1 / 2 + 0 + 2) / 4, "f1": (2 / 3 + 0 + 2) / 4}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    # Of four devices drawn, the bad one comes up three times or more in 5% of draws, and never in 32%.
    assert figures_with_intervals(confused)["accuracy"] == (0.75, 0.25, 1)


def test_no_errors_still_leave_doubt(trial):
    tries = trial.genuine.sum()
    # A rate p gives no failure in n tries with probability (1 - p)^n.
    assert figures_with_intervals(replace(trial, named=trial.truth))["accuracy"] == pytest.approx(
        (1, 0.025 ** (1 / tries), 1)
    )
    closed = replace(trial, verdicts=trial.verdicts._replace(accepted=np.zeros(len(trial.truth), bool)))
    bound = 1 - 0.025 ** (1 / (~trial.genuine).sum())
    assert figures_with_intervals(closed)["strangers_accepted"] == pytest.approx((0, 0, bound))


def test_each_kind_of_evidence_is_tried_alone(trial):
    rows = ablations(trial)
    assert list(rows) == ["offset_alone", "measurements_alone", "network_alone", "all_evidence"]
    assert all(row["rank1"].value > 0.6 for row in rows.values())  # chance is a quarter
    moved = trial.fingerprints.copy()
    moved.cfo_hz[:] = 1e6  # where one device is the nearest to all
    after = ablations(replace(trial, fingerprints=moved))
    assert after["offset_alone"]["rank1"].value == 1 / 4
    assert all(after[name] == rows[name] for name in ("measurements_alone", "network_alone"))


@pytest.mark.parametrize(("protocol", "continuous"), [("wifi", False), ("wifi", True), ("lora", False)])
def test_noise_is_added_to_the_test_bursts_to_reach_each_snr(tmp_path, cache, monkeypatch, protocol, continuous):
    write_dataset(tmp_path, usual_scene(protocol), range(3), range(2), 16, frames=True)
    source = Source(tmp_path, None, {"packet_samples": None} if continuous else {})
    table = source.table(starter(protocol).manifest.front_end, cache)
    trial, judged, point = run_trial(starter(protocol), table, split_table(table), cache), [], noise._point
    monkeypatch.setattr(noise, "LEVELS_DB", (30, 15, 5))
    monkeypatch.setattr(noise, "_point", lambda *given, **more: judged.append(given[1:3]) or point(*given, **more))
    recorded, middle, worst = noise.noise_sweep(trial, source)
    assert (recorded.added_noise, middle.snr_db, worst.snr_db) == (False, 15, 5)
    assert recorded.rank1 == figures(trial)["rank1"]
    assert worst.genuine_accepted < recorded.genuine_accepted
    bursts, rows = judged[1]
    assert np.median(bursts.snr_db) == pytest.approx(15, abs=1)
    assert set(rows) <= set(trial.split.test)
    assert np.corrcoef(bursts.cfo_hz, table.bursts.cfo_hz[rows])[0, 1] > 0.95  # they are those very bursts


def test_retuning_moves_only_the_strangers_and_helps_them(trial):
    moved = trial.retuned.score - trial.verdicts.score
    assert not moved[trial.genuine].any()
    assert moved[~trial.genuine].mean() > 0


def test_look_alikes_are_measured_in_standard_deviations(trial):
    centres = np.array([0.0, 50, 53, 100, 200, 300])[trial.truth]
    spread = np.resize([-1.0, 1.0], len(centres))
    closest = look_alikes(replace(trial, embedding=np.stack([centres + spread, 9 * spread], 1)))[0]
    assert closest["devices"] == trial.table.names.devices[1:3]
    assert closest["separation"] == pytest.approx(3)


@pytest.mark.parametrize("frames", [False, True])
@pytest.mark.parametrize(
    ("protocol", "changes"),
    [
        ("wifi", {}),
        ("lora", {}),
        ("lora", {"segment": "header", "sample_rate": 125e3}),
        ("lora", {"segment": "header", "sample_rate": 500e3}),
    ],
)
def test_the_plotted_fit_of_a_frame_front_end_follows_the_waveform(tmp_path, protocol, changes, frames):
    scene = usual_scene(protocol)
    write_dataset(tmp_path, replace(scene, settings=scene.settings.but(**changes)), range(1), range(1), 2, frames)
    received, fitted = received_and_fitted(Source(tmp_path), FrontEndSpec(protocol=protocol, version=2))
    # The SNR is 25 dB. At one sample a chip, interpolation also leaves an error around each chirp's wrap.
    assert -35 < 20 * np.log10(np.median(np.abs(received - fitted)) / received.std()) < -15


def test_the_report_stands_alone_and_keeps_names_as_text(trial, cache):
    names = trial.table.names.model_copy(update={"devices": [f"<b>$\\x{n}$" for n in range(6)]})
    renamed = run_trial(starter("wifi"), replace(trial.table, names=names), trial.split, cache)
    page = render(renamed, summarise(renamed, "<i>"), None)
    assert page.count('src="data:image/png') == page.count("src=") >= 4
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page
