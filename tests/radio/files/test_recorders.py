"""Files as recorders really leave them."""

import hashlib
import io
import struct
import zipfile

import numpy as np
import pytest
from scipy.io import wavfile

from rffi_radio.checks.errors import RadioError
from rffi_radio.files import open_capture
from rffi_radio.files.tunings import stretches
from rffi_radio.protocols.measuring import any_spoiled
from rffi_radio.samples import decode
from tests.radio.files.test_formats import LORA, PAIRS, SAMPLES, samples_of, write_pair

DATA = (PAIRS * 256).astype("<i2").tobytes()


def chunk(name, contents, size=None):
    return name + struct.pack("<I", len(contents) if size is None else size) + contents


def write_wav(path, *chunks):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 1_000_000, 4_000_000, 4, 16))
    path.write_bytes(b"RIFF\0\0\0\0WAVE" + form + b"".join(chunks))
    return path


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize(("kind", "bits"), [("i", 32), ("u", 32), ("u", 16)])
def test_sigmf_integers_of_every_width_are_read(tmp_path, kind, bits, order):
    path = write_pair(tmp_path / "a.sigmf-meta", {"core:datatype": f"c{kind}{bits}_{order}"})
    values = PAIRS * 2 ** (bits - 8) + (kind == "u") * 2 ** (bits - 1)
    values.astype(f"{'<' if order == 'le' else '>'}{kind}{bits // 8}").tofile(path.with_suffix(".sigmf-data"))
    assert np.array_equal(samples_of(open_capture(path)), SAMPLES)


def test_a_weak_signal_in_unsigned_32_bits_keeps_its_detail():
    assert np.array_equal(decode((PAIRS + 2**31).astype("<u4").tobytes(), "cu32_le") * 2**24, SAMPLES)


@pytest.mark.parametrize("declared", [0, 400, len(DATA) + 4000, 2**32 - 1])
def test_a_wav_is_read_to_its_real_end(tmp_path, declared):
    path = write_wav(tmp_path / "a.wav", chunk(b"data", DATA, declared))
    assert np.array_equal(samples_of(open_capture(path, LORA)), SAMPLES)


@pytest.mark.parametrize("wraps", [0, 1])
def test_chunks_after_the_samples_are_not_samples_even_past_4_gib(tmp_path, wraps):
    path = write_wav(tmp_path / "a.wav", chunk(b"data", DATA))
    with path.open("r+b") as file:
        file.seek(wraps * 2**32, io.SEEK_END)  # a hole, which takes no room
        file.write(chunk(b"LIST", b"INFO" + bytes(20)) + chunk(b"id3 ", bytes(10)))
    assert open_capture(path, LORA).sample_count == len(SAMPLES) + wraps * 2**30


@pytest.mark.parametrize(
    ("auxi", "tuning_hz"),
    [
        (bytes(range(32)) + struct.pack("<II", 868_100_000, 1_000_000) + bytes(124), 868.1e6),
        ('<?xml version="1.0"?><Definition RadioCenterFreq="2437000000"/>'.encode("utf-16-le"), 2437e6),
        (bytes(164), None),
    ],
)
def test_a_wav_gives_its_tuning(tmp_path, auxi, tuning_hz):
    path = write_wav(tmp_path / "a.wav", chunk(b"auxi", auxi), chunk(b"data", DATA))
    assert open_capture(path, LORA).settings.center_frequency == tuning_hz


def test_signed_bytes_in_a_wav_are_read_when_named(tmp_path):
    wavfile.write(tmp_path / "a.wav", 48000, PAIRS.astype("i1").view("u1"))
    assert np.array_equal(samples_of(open_capture(tmp_path / "a.wav", LORA | {"datatype": "ci8"})), SAMPLES)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("a.wav", {"datatype": "cu8"}),
        ("a.npy", {"datatype": "ci16_le"}),
        ("a.npy", {"variable": "x"}),
        ("a.npy", {"spreading_factor": 9, "protocol": "wifi", "sample_rate": 20e6}),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(tmp_path, name, given):
    write_wav(tmp_path / "a.wav", chunk(b"data", DATA))
    np.save(tmp_path / "a.npy", SAMPLES)
    with pytest.raises(RadioError, match="leave it out") as caught:
        open_capture(tmp_path / name, LORA | given)
    assert caught.value.field == next(iter(given))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("read", [lambda capture: capture.read(), samples_of], ids=["whole", "in chunks"])
def test_a_checksum_is_checked_when_all_is_read(tmp_path, read, packed):
    def opened(data):
        path = write_pair(tmp_path / "a.sigmf-meta", {"core:sha512": hashlib.sha512(data).hexdigest()})
        with zipfile.ZipFile(tmp_path / "a.sigmf.zip", "w") as archive:
            for part in (path, path.with_suffix(".sigmf-data")):
                archive.write(part, part.name)
        return open_capture(archive.filename if packed else path)

    assert len(read(opened(SAMPLES.tobytes())))
    with pytest.raises(RadioError, match=r"a\.sigmf.*core:sha512"):
        read(opened(SAMPLES[::-1].tobytes()))


def retuned(tmp_path, **given):
    tunings = [(0, 868.1e6), (100, 868.1e6), (200, 868.12e6), (300, 868.5e6)]
    path = write_pair(
        tmp_path / "a.sigmf-meta", captures=[{"core:sample_start": n, "core:frequency": f} for n, f in tunings]
    )
    with pytest.raises(RadioError, match="split the recording"):
        open_capture(path, given)
    capture = open_capture(path, given, retuned=True)
    parts = stretches(capture.tunings, capture.sample_count, [capture.settings])
    return [(first, stop, target.center_frequency, target.carrier_hz) for first, stop, [target] in parts]


def test_a_small_retuning_keeps_the_channel_and_a_large_one_moves_it(tmp_path):
    assert retuned(tmp_path) == [
        (0, 200, 868.1e6, 868.1e6),
        (200, 300, 868.12e6, 868.1e6),
        (300, 512, 868.5e6, 868.5e6),
    ]


def test_a_named_channel_stays_or_is_refused(tmp_path):
    assert [part[3] for part in retuned(tmp_path, channel_frequency=868.3e6)] == [868.3e6] * 3
    with pytest.raises(RadioError, match="split the recording"):
        retuned(tmp_path, channel_frequency=867.9e6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_few_bad_values_are_marked_and_change_no_others(bad):
    samples = SAMPLES.copy()
    samples[[7, 300]] = bad
    read = decode(samples.tobytes(), "cf32_le")
    assert np.flatnonzero(read != SAMPLES).tolist() == [7, 300] and np.abs(read[[7, 300]]).max() < 1e-20
    assert any_spoiled(read[:8]) and not any_spoiled(read[8:300])
