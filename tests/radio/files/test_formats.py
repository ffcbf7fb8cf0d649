import gc
import io
import json
import struct
import tarfile
import tempfile

import numpy as np
import pytest
import sigmf
from scipy.io import savemat, wavfile

from rffi_radio.checks.errors import RadioError
from rffi_radio.files import Mark, array_capture, labelled_captures, open_capture
from rffi_radio.samples import decode

LORA = {"protocol": "lora", "sample_rate": 1e6}
PAIRS = np.random.default_rng(0).integers(-128, 128, (512, 2))
SAMPLES = ((PAIRS[:, 0] + 1j * PAIRS[:, 1]) / 128).astype(np.complex64)  # exact in every format


def samples_of(capture):
    return decode(b"".join(capture.chunks()), capture.settings.datatype)


def write_pair(path, header=(), captures=(), annotations=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    SAMPLES.tofile(path.with_suffix(".sigmf-data"))
    header = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "rffi:protocol": "lora", **dict(header)}
    path.write_text(json.dumps({"global": header, "captures": list(captures), "annotations": list(annotations)}))
    return path


def write_archive(path):
    recording = sigmf.SigMFFile(global_info={"core:datatype": "cf32_le", "core:sample_rate": 1e6})
    recording.set_data_file(data_buffer=io.BytesIO(SAMPLES.tobytes()))
    recording.add_capture(0)
    recording.tofile(path)


WRITERS = {
    "a.cfile": SAMPLES.tofile,
    "A.FC32": SAMPLES.tofile,
    "a.fc64": SAMPLES.astype("<c16").tofile,
    "a.v2.sc16": (PAIRS * 256).astype("<i2").tofile,
    "a.complex16s": PAIRS.astype("i1").tofile,
    "a.cu8": (PAIRS + 128).astype("u1").tofile,
    "stopped.cs8": lambda path: path.write_bytes(PAIRS.astype("i1").tobytes() + b"\1"),
    "u8.wav": lambda path: wavfile.write(path, 48000, (PAIRS + 128).astype("u1")),
    "i16.WAV": lambda path: wavfile.write(path, 48000, (PAIRS * 256).astype("<i2")),
    "f32.wav": lambda path: wavfile.write(path, 48000, (PAIRS / 128).astype("<f4")),
    "complex.npy": lambda path: np.save(path, SAMPLES),
    "big-endian.npy": lambda path: np.save(path, SAMPLES.astype(">c16")[:, None]),
    "pairs.npy": lambda path: np.save(path, PAIRS.astype("i1")),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(PAIRS / 128)),
    "rows.npy": lambda path: np.save(path, (PAIRS / 128).T.astype("f2").copy()),
    "packets.npy": lambda path: np.save(path, SAMPLES.reshape(2, 256)),
    "a.mat": lambda path: savemat(path, {"rx": SAMPLES, "note": "a long note about this capture"}, do_compression=True),
    "a.txt": lambda path: np.savetxt(path, PAIRS / 128),
    "complex.txt": lambda path: np.savetxt(path, SAMPLES),
    "a.sigmf-meta": write_pair,
    **dict.fromkeys(["a.sigmf", "a.sigmf.gz", "a.sigmf.xz", "a.sigmf.zip"], write_archive),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_samples(tmp_path, name):
    WRITERS[name](tmp_path / name)
    capture = open_capture(tmp_path / name, LORA)
    np.testing.assert_array_equal(samples_of(capture), SAMPLES)
    np.testing.assert_array_equal(decode(capture.read(500, 99), capture.settings.datatype), SAMPLES[500:])


@pytest.mark.parametrize("name", [name for name in WRITERS if ".sigmf" in name or name[-3:] in ("wav", "npy", "mat")])
@pytest.mark.parametrize("keep", [0, 9, 30, 150])
def test_a_file_cut_short_is_refused_by_name(tmp_path, name, keep):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: min(keep, path.stat().st_size - 2)])
    if keep > 100 and name.lower().endswith(".wav"):  # it has samples, as a recorder that was killed leaves it
        samples = samples_of(open_capture(tmp_path / name, LORA))
        assert len(samples) and np.array_equal(samples, SAMPLES[: len(samples)])
        return
    with pytest.raises(RadioError, match=name):
        open_capture(path, LORA)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,4\n5,6",
        "\ufeffCapture of 2024-01-02, run 3\r\n\r\nI;Q\r\n1,5;-2\r\n;\r\n3;4\r\n5;6\r\n",
        "2024-01-02\n1.5\t-2\t\n3\t4\t\n5\t6\t\n",
        "time,Q (V),I (V),note\ns,V,V,\n0,-2,1.5,ok\n1,4,3,\n2,6,5,ok\n",
        "1.5, -2, 3, 4, 5, 6, ",
        '"1.5"," -2","3","4","5","6"," "',
        "# one value a line\n1.5\n-2\n3\n4\n5\n6\n",
        "1.5 3 5\n-2 4 6\n",
        "1,5 -2\n3 4\n5 6\n",
        "1.5-2i,3+4i,5+6i\n",
        "1.5 - 2i\n3 + 4i\n5 + 6i\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert samples_of(open_capture(tmp_path / "a.csv", LORA)).tolist() == [1.5 - 2j, 3 + 4j, 5 + 6j]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"i,q\nn/a,2\n3,4\n", "line 2 is not"),
        (b"1,2\n3,nan\n", "line 2 is not"),
        (b"1,2\n\n3\n", "line 3 has 1 values"),
        (b"0,1,2\n1,3,4\n2,5,6\n", "name them"),
        (b"1;2\n1,145;-300\n", "line 2: 1,145 may have a thousands separator"),
        (b"time,amplitude\n0,1\n1,2\n", "save I and Q"),
        (b"1,2,3", "3 numbers"),
        ("1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_bytes(text)
    with pytest.raises(RadioError, match=cause):
        open_capture(tmp_path / "a.csv", LORA)


def test_long_text_is_read_to_its_end_and_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "a.txt").write_text("".join(f"{n} 0\n" for n in range(60_000)))
    np.testing.assert_array_equal(samples_of(open_capture(tmp_path / "a.txt", LORA)), np.arange(60_000))
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


@pytest.mark.parametrize(
    ("name", "given", "flag"),
    [("a.bin", LORA, "--datatype"), ("a.cu8", {"protocol": "lora"}, "--sample-rate"), ("a.cu8", {}, "--protocol")],
)
def test_what_is_missing_names_its_flag(tmp_path, name, given, flag):
    SAMPLES.tofile(tmp_path / name)
    with pytest.raises(RadioError, match=flag):
        open_capture(tmp_path / name, given)


def test_wav_states_its_rate_past_extra_chunks(tmp_path):
    body = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 2, 250_000, 500_000, 2, 8) + b"auxi\3\0\0\0abc\0"
    body += b"data\4\0\0\0" + bytes([192, 64, 128, 0]) + b"LIST\4\0\0\0INFO"
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    capture = open_capture(tmp_path / "a.wav", {"protocol": "lora"})
    assert (capture.settings.sample_rate, samples_of(capture).tolist()) == (250_000, [0.5 - 0.5j, -1j])


def test_matlab_asks_which_variable_and_which_axis(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"tx": SAMPLES, "rx": SAMPLES.reshape(2, 256).T, "Fs": 5e5, "fc": 868.1e6})
    with pytest.raises(RadioError, match=r"--variable.*tx, rx"):
        open_capture(path, {"protocol": "lora"})
    with pytest.raises(RadioError, match="--packet-samples"):
        open_capture(path, {"protocol": "lora", "variable": "rx"})
    capture = open_capture(path, {"protocol": "lora", "variable": "rx", "packet_samples": 256})
    assert (capture.settings.sample_rate, capture.settings.center_frequency) == (5e5, 868.1e6)
    np.testing.assert_array_equal(samples_of(capture), SAMPLES)


def test_a_slice_of_a_mapped_array_is_read_from_its_own_start(tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES)
    part = np.load(tmp_path / "a.npy", mmap_mode="r")[100:]
    np.testing.assert_array_equal(samples_of(array_capture(part, LORA)), SAMPLES[100:])


def test_sigmf_settings_marks_and_overrides(tmp_path):
    notes = [
        {"core:sample_start": 1010, "core:sample_count": 20, "core:label": "door-7"},
        {"core:sample_start": 1100, "core:label": "door-9", "core:generator": "rffi scan"},
        {"core:sample_start": 1500, "core:label": "door-8"},
    ]
    header = {"core:offset": 1000, "rffi:spreading_factor": 9, "rffi:receiver": "roof", "rffi:day": 3}
    write_pair(tmp_path / "a.sigmf-meta", header, [{"core:frequency": 868.1e6}], notes)
    capture = open_capture(tmp_path / "a.sigmf-data", {"receiver": "van", "spreading_factor": None})
    settings = capture.settings
    assert (settings.spreading_factor, settings.receiver, settings.center_frequency) == (9, "van", 868.1e6)
    assert (capture.day, capture.marks) == ("3", [Mark(10, 20, "door-7"), Mark(500, 12, "door-8")])


def test_sigmf_cannot_name_data_outside_its_folder(tmp_path):
    SAMPLES.tofile(tmp_path / "other.bin")
    with pytest.raises(RadioError, match="beside it"):
        open_capture(write_pair(tmp_path / "upload" / "a.sigmf-meta", {"core:dataset": "../other.bin"}))


@pytest.mark.parametrize("name", ["a.sigmf.gz", "a.sigmf.zip", "a.mat", "a.txt"])
def test_unpacking_stops_at_the_limit(tmp_path, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(RadioError, match="limit of 4000 bytes"):
        open_capture(tmp_path / name, LORA, max_bytes=4000)


def test_an_archive_of_several_recordings_is_refused(tmp_path):
    with tarfile.open(tmp_path / "two.sigmf", "w") as archive:
        for name in ("a.sigmf-meta", "b.sigmf-meta"):
            archive.add(write_pair(tmp_path / name), name)
    with pytest.raises(RadioError, match="2 recordings"):
        open_capture(tmp_path / "two.sigmf")


def test_an_annotated_copy_does_not_count_as_a_second_capture(tmp_path):
    copy = tmp_path / "door-7" / "y.cfile.sigmf-meta"
    write_pair(copy)
    SAMPLES.tofile(copy.with_suffix(""))
    assert [capture.name for capture, _ in labelled_captures(tmp_path, LORA)] == [str(copy.with_suffix(""))]
    write_pair(copy, annotations=[{"core:sample_start": 0, "core:label": "door-7"}])
    assert [(capture.name, device) for capture, device in labelled_captures(tmp_path, LORA)] == [(str(copy), None)]


def test_labels_come_from_annotations_or_folders(tmp_path):
    write_pair(tmp_path / "day-1" / "all.sigmf-meta", annotations=[{"core:sample_start": 0, "core:label": "a"}])
    write_pair(tmp_path / "door-7" / "monday" / "x.sigmf-meta")
    for name in ("door-7/y.cfile", "door-7/._y.cfile", "door-7/photo.jpg", "inventory.csv"):
        SAMPLES.tofile(tmp_path / name)
    found = [(device, capture.day) for capture, device in labelled_captures(tmp_path, LORA)]
    assert found == [(None, "day-1"), ("door-7", "monday"), ("door-7", None)]
    SAMPLES.tofile(tmp_path / "stray.cfile")
    with pytest.raises(RadioError, match=r"stray\.cfile has no label"):
        list(labelled_captures(tmp_path, LORA))
