"""Neither published data set is at hand, so these tests write files in the layouts that their authors describe."""

import os
import pickle

import h5py
import numpy as np
import pytest
from scipy.signal import resample_poly

from rffi_radio.front_end import FrontEndSpec
from rffi_radio.protocols.wifi.preamble import preamble
from rffi_radio.simulator.dataset import write_dataset
from rffi_radio.simulator.scene import usual_scene
from rffi_training.data.loading import Source
from rffi_training.data.plain_pickle import load_plain
from rffi_training.data.split import choose_strangers, last_share, split_table
from tests.radio.files.test_labels import write_layout

WIFI = FrontEndSpec(protocol="wifi")
WISIG = FrontEndSpec(protocol="wifi", representation="wisig", equaliser="mmse", keep_cfo=True)
OFFSETS_HZ = (-40e3, 15e3, 90e3)


def wisig_cell(count, cfo_hz, gain):
    rows = np.tile(
        resample_poly(preamble(), 5, 4)[:256] * np.exp(2j * np.pi * cfo_hz / 25e6 * np.arange(256)), (count, 1)
    )
    return gain * np.stack([rows.real, rows.imag], 2)


def write_wisig(path, kinds, protocol=3):
    data = [[[[wisig_cell(5 + kind, cfo, 1e-3) for kind in kinds] for _ in "ab"] for _ in "ab"] for cfo in OFFSETS_HZ]
    data[0][1][0], data[1][0][1][-1], data[2][1][1][-1] = [], np.zeros((0, 256, 2)), []
    content = {
        "tx_list": ["14-10", np.str_("14-7"), "20-15"],
        "rx_list": ["1-1", "1-19"],
        "capture_date_list": ["2021_03_01", "2021_03_08"],
        "equalized_list": kinds,
        "max_sig": np.int64(6),
        "data": data,
    }
    written = pickle.dumps(content, protocol)
    path.write_bytes(written.replace(b"numpy._core", b"numpy.core") if protocol < 4 else written)  # as in 2021
    return Source(path)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_wisig_rows_load_with_ragged_cells(tmp_path, protocol):
    table = write_wisig(tmp_path / "ManySig.pkl", [0, 1], protocol).table(WISIG, tmp_path / "cache")
    assert table.names.devices == ["14-10", "14-7", "20-15"]
    assert np.bincount(table.device).tolist() == [18, 18, 18]
    np.testing.assert_allclose(table.bursts.cfo_hz, np.array(OFFSETS_HZ)[table.device], atol=50)
    expected = wisig_cell(1, OFFSETS_HZ[0], 1)[0].T
    np.testing.assert_allclose(table.bursts.features[0], expected / np.sqrt(2 * np.mean(expected**2)), atol=1e-5)


def test_wisig_refuses_what_its_rows_cannot_give(tmp_path):
    both, zf = write_wisig(tmp_path / "ManySig.pkl", [0, 1]), write_wisig(tmp_path / "ManySig-ZF.pkl", [1])
    wants_zf = WISIG.model_copy(update={"equaliser": "zf"})
    assert len(zf.table(wants_zf, tmp_path / "cache")) == 54
    for source, spec, cause in (
        (both, wants_zf, "none and mmse, not zf"),
        (write_wisig(tmp_path / "raw.pkl", [0]), wants_zf, "equaliser none, not zf"),
        (zf, WISIG, "cannot be equalised again"),
        (both, WIFI, "use the recipe wifi-paper"),
    ):
        with pytest.raises(ValueError, match=cause):
            source.table(spec, tmp_path / "cache")


def test_a_pickle_may_hold_only_arrays_and_plain_containers(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = tmp_path / "set.pkl"
    for content, cause in ((MakesAFolder(), "mkdir"), (np.array([None]), "neither numbers nor text")):
        path.write_bytes(pickle.dumps({"data": content}))
        with pytest.raises(ValueError, match=cause):
            load_plain(path)
    assert not (tmp_path / "made").exists()
    awkward = np.asfortranarray(np.arange(6, dtype=">f8").reshape(2, 3))
    path.write_bytes(pickle.dumps(awkward, 3))
    np.testing.assert_array_equal(load_plain(path), awkward)


def test_lora_rffi_rows_are_eight_aligned_chirps_as_i_then_q(tmp_path):
    time = np.arange(8192) % 1024 / 8
    offsets_hz, labels = np.array([0, 150.0]), np.repeat([1, 2], [70, 5])
    cycles = time**2 / 256 - time / 2 + np.outer(offsets_hz[labels - 1], np.arange(8192) / 1e6)
    rows = np.exp(2j * np.pi * cycles) + 0.01 * np.random.default_rng(0).standard_normal((75, 8192))
    with h5py.File(tmp_path / "dataset_training.h5", "w") as file:
        file["data"], file["label"] = np.hstack([rows.real, rows.imag]), labels[None].astype(float)
    table = Source(tmp_path / "dataset_training.h5").table(FrontEndSpec(protocol="lora"), tmp_path / "cache")
    assert (table.names.devices, np.bincount(table.device).tolist()) == (["1", "2"], [70, 5])
    np.testing.assert_allclose(table.bursts.cfo_hz, offsets_hz[table.device], atol=10)


def test_plain_files_give_the_same_table_as_sigmf_and_the_cache_follows_them(tmp_path):
    scene, cache = usual_scene("wifi"), tmp_path / "cache"
    write_dataset(tmp_path / "sigmf", scene, range(2), range(1), 8)
    for device in range(2):
        (tmp_path / "plain" / f"radio-{device}").mkdir(parents=True)
        scene.record(device, 0, 8).samples.tofile(tmp_path / "plain" / f"radio-{device}" / "capture.cfile")
    plain = Source(tmp_path / "plain", overrides={"sample_rate": 20e6}).assuming("wifi")
    first = plain.table(WIFI, cache)
    np.testing.assert_allclose(
        first.bursts.features, Source(tmp_path / "sigmf").table(WIFI, cache).bursts.features, atol=2e-3
    )
    assert plain.table(WIFI, cache).key == first.key

    noise = np.random.default_rng(0).standard_normal(8000, np.float32)
    noise.tofile(tmp_path / "plain" / "radio-1" / "capture.cfile")
    assert (len(plain.table(WIFI, cache)), plain.table(WIFI, cache).names.silent) == (8, ["radio-1"])
    with pytest.raises(ValueError, match="is a wifi capture, not lora"):
        Source(tmp_path / "sigmf").assuming("lora").table(FrontEndSpec(protocol="lora"), cache)


def test_the_last_day_and_the_strangers_stay_out_of_training(tmp_path):
    write_dataset(tmp_path / "set", usual_scene("wifi"), range(5), range(9, 11), 5)
    table = Source(tmp_path / "set").table(WIFI, tmp_path / "cache")
    strangers = choose_strangers(table, None, seed=0)
    split, days, devices = split_table(table, strangers), np.array(table.names.days), np.array(table.names.devices)
    assert (set(days[table.day[split.train]]), set(days[table.day[split.test]])) == ({"day-9"}, {"day-10"})
    assert set(devices[table.device[split.test]]) - set(devices[table.device[split.train]]) == set(strangers)
    assert (len(strangers), split.notes) == (1, [])
    with pytest.raises(ValueError, match="two must be left"):
        choose_strangers(table, 4, seed=0)


def test_one_burst_a_day_still_leaves_some_to_validate_on(fleet):
    rows = np.arange(0, len(fleet), 10)
    assert last_share(fleet, rows, 0.1).tolist() == rows[2::3].tolist()


def test_a_single_day_splits_by_time_and_says_so_and_a_test_set_is_kept_apart(tmp_path):
    write_dataset(tmp_path / "a", usual_scene("wifi"), range(2), range(1), 10)
    write_dataset(tmp_path / "b", usual_scene("wifi"), range(3), range(1), 2)
    split = split_table(Source(tmp_path / "a").table(WIFI, tmp_path / "cache"))
    assert split.test.tolist() == [7, 8, 9, 17, 18, 19]
    assert "cannot show" in split.notes[0]
    apart = split_table(Source(tmp_path / "a", tmp_path / "b").table(WIFI, tmp_path / "cache"))
    assert (apart.train.tolist(), apart.test.tolist()) == (list(range(20)), list(range(20, 26)))


def test_a_label_that_disagrees_with_its_folder_is_refused(tmp_path):
    source = Source(write_layout(tmp_path / "data", {"door-7/x": "Spike", "door-8/x": "Spike"}))
    with pytest.raises(ValueError, match="says 'Spike', but its folder says 'door-7'"):
        source.table(FrontEndSpec(protocol="lora"), tmp_path / "cache")


@pytest.mark.parametrize(("packets", "values", "labels"), [(1 << 25, 2, 1 << 25), (1, 1 << 25, 1), (1, 2, 1 << 40)])
def test_an_hdf5_file_is_not_believed_about_its_size(tmp_path, packets, values, labels):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", (packets, values), "f4", compression="gzip")
        file.create_dataset("label", (1, labels), "u1", compression="gzip")
    with pytest.raises(ValueError, match="`data` has shape"):
        next(Source(tmp_path / "a.h5").stretches())
