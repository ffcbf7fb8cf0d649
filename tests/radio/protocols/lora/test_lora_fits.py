"""Known flaws are put on an exact waveform, written apart from the front end's, and measured back."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter

from rffi_radio.files import open_capture
from rffi_radio.protocols.lora import fitting
from rffi_radio.protocols.lora.bases import FRAME_EDGES, FRAME_LAYOUT, PREAMBLE_EDGES, PREAMBLE_LAYOUT, STEP_EDGES
from rffi_radio.protocols.lora.frame_receiver import LoraFrameReceiver
from rffi_radio.protocols.lora.parts import MOST_SYMBOLS
from rffi_radio.samples import decode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.lora_frames import frame_symbols, uplink
from rffi_radio.simulator.scene import usual_scene

SETTINGS = RadioSettings(protocol="lora", sample_rate=500e3)
ADDRESS, LEAD = "26011f3a", 20.3  # chips before the burst
CENTRE = (3 - np.sqrt(3)) / 2  # of db2's scaling function, in cells


def bump(chips):
    """A synthesiser's phase error, in radians for each bandwidth that it steps."""
    return 0.4 * np.exp(-(((chips - 6) / 4) ** 2))


def payload(settings=SETTINGS, seed=0, size_bytes=24, parity=1):
    return frame_symbols(uplink(ADDRESS, size_bytes, np.random.default_rng(seed)), settings, parity)


def sent(values, size, time, early=0, kernel=bump):
    """Return a frame's waveform and frequency at `time`, in chips."""
    pieces = []  # (chips, first frequency, slope)
    for value in [0] * 8 + [24, 32, None, *((np.asarray(values) - early) % size)]:
        if value is None:
            pieces += [(size, 0.5, -1), (size, 0.5, -1), (size // 4 - early, 0.5, -1)]
        else:
            pieces += [(size - value, value / size - 0.5, 1)] + [(value, -0.5, 1)] * bool(value)
    length, first, slope = np.array(pieces).T
    begin, last = np.r_[0, length.cumsum()], first + slope * length / size
    k = (np.searchsorted(begin, time, "right") - 1).clip(0, len(pieces) - 1)
    since = time - begin[k]
    frequency = first[k] + slope[k] * since / size
    phase = 2 * np.pi * (np.r_[0, (length * (first + last) / 2).cumsum()][k] + since * (first[k] + frequency) / 2)
    for at, step in zip(begin[1:], first[1:] - last[:-1], strict=False):
        near = slice(*np.searchsorted(time, [at - 20, at + 40]))
        phase[near] += step * kernel(time[near] - at)
    return np.exp(1j * phase) * (time >= 0) * (time < begin[-1]), frequency


def capture(settings=SETTINGS, values=None, snr_db=45, cfo_hz=3300, drift=0, flaw=None, echo=0, seed=0, **sending):
    """echo: the gain of a path 1 µs late. drift: in Hz/s."""
    values = payload(settings) if values is None else values
    size, per_chip = 2**settings.spreading_factor, settings.sample_rate / settings.bandwidth
    seconds = np.arange(round((13 + len(values)) * size * per_chip)) / settings.sample_rate
    time = seconds * settings.bandwidth * (1 + cfo_hz / 868e6) - LEAD
    signal, frequency = sent(values, size, time, **sending)
    if flaw:
        signal = flaw(signal, time, frequency) * (signal != 0)
    if echo:
        signal += echo * sent(values, size, time - 1e-6 * settings.bandwidth, **sending)[0]
    signal = signal * np.exp(2j + 2j * np.pi * seconds * (cfo_hz + drift * seconds / 2))
    noise = np.random.default_rng(seed).standard_normal(2 * len(time)).view(complex)
    return signal + noise * np.sqrt(per_chip / 2 * 10 ** (-snr_db / 10))


def fits(samples, settings=SETTINGS):
    """The first burst's preamble part, and its FrameFit."""
    receiver = LoraFrameReceiver(settings)
    baseband = receiver.baseband(np.asarray(samples, np.complex64))
    burst = next(iter(receiver.find(baseband)))
    return receiver.fit_preamble(baseband, burst)[0], receiver.fit_frame(baseband, burst, baseband)


def parts(samples, settings=SETTINGS):
    preamble, frame = fits(samples, settings)
    return preamble, frame.fit


def centres(edges):
    """In chips. The finest functions are single samples."""
    return np.array([low + (CENTRE * (high - low) - 0.5) for low, high in pairwise(edges)]) / 2


def wraps_in(fit):
    return round(10 ** fit.conditions[fitting.CONDITIONS.index("wraps")] - 1)


def spread(first, second):
    """The root mean square difference of two fits, in standard errors."""
    return np.sqrt(np.mean(np.abs(first.values - second.values) ** 2 / (first.errors**2 + second.errors**2)))


@pytest.mark.parametrize(
    ("spreading_factor", "drift", "early"),
    [(7, 0, 0), (7, 900, 1), (9, -300, 0), (12, 5, 1), (12, 100, 0), (12, -50, 0)],
)
def test_each_kernel_is_measured_back_at_any_spreading_factor_and_drift(spreading_factor, drift, early):
    """The filter rounds the ideal chirp's corner, so the lags beside it are left out."""
    settings = SETTINGS.but(spreading_factor=spreading_factor)
    preamble, frame = fits(capture(settings, drift=drift, early=early), settings)
    for fit, where, edges, step in (
        (preamble, PREAMBLE_LAYOUT["wrap"], PREAMBLE_EDGES.wrap, -1),
        (frame.fit, FRAME_LAYOUT["wrap"], FRAME_EDGES.wrap, -1),
        (frame.fit, FRAME_LAYOUT["down_wrap"], FRAME_EDGES.down_wrap, 1),
    ):
        lags = centres(edges)
        assert fit.values[where][lags > 1.5] == pytest.approx(np.expm1(1j * step * bump(lags[lags > 1.5])), abs=0.025)
    steps = frame.fit.values[FRAME_LAYOUT["step"]].view(np.float32)
    assert steps[3:] == pytest.approx(bump(centres(STEP_EDGES))[3:], abs=0.025)
    assert frame.address == ADDRESS and not frame.unsupported


@pytest.mark.parametrize("rate_hz", [125e3, 500e3])
@pytest.mark.parametrize("spreading_factor", [7, 10])
def test_the_leak_and_image_are_told_from_the_receivers_dc_blocker_and_mirror(spreading_factor, rate_hz):
    settings, leak, image = SETTINGS.but(spreading_factor=spreading_factor, sample_rate=rate_hz), 0.01j, 0.006 - 0.008j
    samples = capture(settings, flaw=lambda x, *_: x + image * x.conj() + leak)
    samples = lfilter([1, -1], [1, 2 * np.pi * 1e3 / rate_hz - 1], samples)  # a HackRF's
    preamble, frame = parts(samples + 0.02 * samples.conj() + 0.1, settings)
    for fit, layout in ((preamble, PREAMBLE_LAYOUT), (frame, FRAME_LAYOUT)):
        assert [*fit.values[layout["leak"]], *fit.values[layout["image"]]] == pytest.approx([leak, image], abs=1e-3)
        assert np.abs(fit.values[layout["ripple"]]).max() < 4e-3


def test_with_no_carrier_offset_the_leak_is_unknown():
    preamble, _ = parts(capture(cfo_hz=0, snr_db=30) + 0.1)
    assert preamble.errors[PREAMBLE_LAYOUT["leak"]] == pytest.approx(fitting.MODULATOR_CAP)
    assert preamble.conditions[fitting.CONDITIONS.index("clear_of_dc")] < 0.01


@pytest.mark.parametrize("spreading_factor", [7, 10])
def test_the_ripple_turn_on_and_droop_are_measured_back(spreading_factor):
    """At SF7 a cell lasts 6 chips, so the filter rounds this ripple, and the fit of the DC takes a little of it."""

    def flaw(signal, time, frequency):
        ripple = 0.02 * np.sign(np.sin(2 * np.pi * (frequency + 5 / 16) / (3 / 32)))  # up in every other cell
        return signal * (1 + ripple) * (1 - 0.2 * (time < 32)) * np.exp(-0.004 * time / fitting.DROOP_CHIPS)

    settings = SETTINGS.but(spreading_factor=spreading_factor)
    preamble, frame = parts(capture(settings, flaw=flaw, kernel=np.zeros_like), settings)
    assert np.diff(preamble.values[PREAMBLE_LAYOUT["ripple"]])[::2] == pytest.approx([-0.04] * 8, abs=0.011)
    assert preamble.values[PREAMBLE_LAYOUT["transient"]] == pytest.approx([-0.2] * 3 + [0] * 3, abs=0.02)
    assert frame.values[FRAME_LAYOUT["droop"]] == pytest.approx(-0.004, abs=1e-3)


def test_an_echo_shows_in_the_conditions_and_not_in_the_values():
    """It tilts the band by 2 pi 125 kHz 1 µs Im(1 / (1 + 0.5j)), which is 0.31."""
    for flat, echoed in zip(parts(capture()), parts(capture(echo=0.5j)), strict=True):
        assert np.abs(flat.values - echoed.values).max() < 0.03
        fade = fitting.CONDITIONS.index("fade")
        assert flat.conditions[fade] < 0.1 and 0.15 < echoed.conditions[fade] < 0.3


@pytest.mark.parametrize(("snr_db", "size_bytes", "parity"), [(0, 24, 1), (10, 12, 4), (30, 60, 2)])
def test_the_errors_are_the_scatter_over_noise_content_and_carrier_offset(snr_db, size_bytes, parity):
    found = [
        parts(capture(values=payload(SETTINGS, k, size_bytes, parity), snr_db=snr_db, cfo_hz=2000 + 170 * k, seed=k))
        for k in range(30)
    ]
    for part, layout in enumerate((PREAMBLE_LAYOUT, FRAME_LAYOUT)):
        values, errors = (np.array([both[part][field] for both in found]) for field in (0, 1))
        for name in layout.keys() - {"droop", "step" if part == 0 else ""}:
            scores = np.abs(values - values.mean(0))[:, layout[name]] / errors[:, layout[name]]
            assert 0.7 < np.sqrt(np.mean(scores**2)) < 1.35, name


def test_longer_symbols_buy_a_better_leak_but_no_better_kernel():
    """Eight times the chips, and as many wraps."""
    short, long = (parts(capture(s, snr_db=10), s)[0] for s in (SETTINGS, SETTINGS.but(spreading_factor=10)))
    gain = short.errors / long.errors
    assert gain[PREAMBLE_LAYOUT["leak"]] == pytest.approx(np.sqrt(8), rel=0.2)
    assert np.median(gain[PREAMBLE_LAYOUT["wrap"]]) == pytest.approx(1, abs=0.2)


def test_the_same_bytes_do_not_make_two_radios_alike_and_other_bytes_do_not_change_one():
    _, one = parts(capture(snr_db=30))
    _, other_bytes = parts(capture(values=payload(seed=1), snr_db=30, seed=1))
    _, other_radio = parts(capture(snr_db=30, seed=1, kernel=lambda chips: 0.8 * bump(chips)))
    assert spread(one, other_bytes) < 1.4 < 3 < spread(one, other_radio)
    assert np.abs(one.residual - other_bytes.residual).max() < 0.03


def test_the_parts_share_no_samples():
    samples, edge = capture(snr_db=20), round((LEAD + 8 * 128) * 4)
    mixed = np.r_[samples[:edge], capture(snr_db=20, seed=1)[edge:]]
    (preamble, frame), (same, other) = parts(samples), parts(mixed)
    assert spread(preamble, same) < 0.05 and spread(frame, other) > 0.7


@pytest.mark.parametrize("segment", ["preamble", "header"])
def test_a_preamble_or_header_alone_has_no_frame_part_and_says_what_it_lacks(segment):
    scene = usual_scene("lora")
    packets = replace(scene, settings=scene.settings.but(segment=segment)).record(0, 0, 1)
    preamble, frame = fits(packets.samples[0], packets.settings)
    assert frame == (None, None, pytest.approx(packets.start_sample[0] + 8192, abs=2), False, 0, False)
    lengths = (fitting.PREAMBLE_VALUES,) * 2 + (fitting.PREAMBLE_RESIDUAL, fitting.PREAMBLE_CONDITIONS)
    assert tuple(map(len, preamble)) == lengths
    assert [field.dtype for field in preamble] == [np.complex64, np.float32] * 2
    lacking = PREAMBLE_LAYOUT["transient" if segment == "header" else "step"]
    assert not preamble.values[lacking].any() and (preamble.errors[lacking] == fitting.KERNEL_CAP).all()


def test_what_follows_a_header_is_a_frame_part_too():
    settings = SETTINGS.but(segment="header")
    _, frame = fits(capture(cfo_hz=700)[round((LEAD + 12.25 * 128) * 4) :], settings)
    _, whole = parts(capture())
    assert frame.address == ADDRESS
    assert frame.fit.values[FRAME_LAYOUT["wrap"]] == pytest.approx(whole.values[FRAME_LAYOUT["wrap"]], abs=0.02)


@pytest.mark.parametrize("damage", ["cut", "silence", "noise", "stronger sender", "lost samples", "not a number"])
def test_a_frame_is_used_up_to_its_damage(damage):
    samples, at = capture(snr_db=25), round((LEAD + 40.6 * 128) * 4)
    rest = {
        "cut": [],
        "silence": np.zeros(len(samples) - at),
        "noise": capture(snr_db=-20)[at:] / 10,
        "stronger sender": samples[at:] + 10 * capture(values=payload(seed=1), cfo_hz=-900)[: len(samples) - at],
        "lost samples": samples[at + 37 :],
        "not a number": samples[at:],
    }[damage]
    receiver = LoraFrameReceiver(SETTINGS)
    baseband = receiver.baseband(np.r_[samples[:at], rest].astype(np.complex64))
    burst = next(iter(receiver.find(baseband)))
    if damage == "not a number":
        baseband[at:] = np.nan
    frame = receiver.fit_frame(baseband, burst, baseband)
    assert frame.address is None and at - 4 * 512 < frame.stop < at + 512
    assert spread(frame.fit, parts(samples)[1]) < 1


def test_a_frame_with_no_header_is_used_and_a_long_one_only_so_far():
    values = np.random.default_rng(0).integers(128, size=200)
    _, frame = fits(capture(values=values, snr_db=20))
    assert frame.address is None and frame.stop == pytest.approx((LEAD + (8.25 + MOST_SYMBOLS) * 128) * 4, abs=2)
    assert spread(frame.fit, parts(capture(snr_db=20, seed=1))[1]) < 1.4


@pytest.mark.parametrize("value", [0, 1, 64, 127])
def test_a_frame_of_one_symbol_repeated_passes_for_no_other_radio(value):
    _, frame = parts(capture(values=[value] * 40, snr_db=30))
    assert (frame.errors[FRAME_LAYOUT["step"]] > 0.02).all()
    assert spread(frame, parts(capture(snr_db=30, seed=1))[1]) < 1.5


def test_nonsense_in_place_of_the_samples_gives_finite_fits():
    receiver = LoraFrameReceiver(SETTINGS)
    baseband = receiver.baseband(capture().astype(np.complex64))
    burst = next(iter(receiver.find(baseband)))
    for nonsense in (0 * baseband, np.nan * baseband, np.ones_like(baseband), baseband[::-1].copy(), baseband[:9]):
        fit, snr_db = receiver.fit_preamble(nonsense, burst)
        assert all(np.isfinite(field).all() for field in (*fit, snr_db))
        assert receiver.fit_frame(nonsense, burst, nonsense).fit is None


def real_fits(path):
    recording = open_capture(path)
    settings = recording.settings
    packets = decode(recording.read(), settings.datatype).reshape(-1, settings.packet_samples)
    return [fits(packet, settings) for packet in packets]


def test_a_real_nodes_frames_are_used_without_a_crc_and_agree_with_its_preambles(recordings):
    found = real_fits(recordings / "lora-frames/node.sigmf-meta")
    assert len(found) == 20 and all(frame.address is None and wraps_in(frame.fit) >= 30 for _, frame in found)
    at_wrap = PREAMBLE_EDGES.wrap.index(0), FRAME_EDGES.wrap.index(0)
    for preamble, frame in found:
        assert frame.fit.values[at_wrap[1]] == pytest.approx(preamble.values[at_wrap[0]], abs=0.03)


def test_real_boards_move_less_from_cable_to_air_than_they_differ(recordings):
    """Once they are warm, in the phase from 2 to 12 chips after a wrap."""
    lags = slice(PREAMBLE_EDGES.wrap.index(4), PREAMBLE_EDGES.wrap.index(24))
    cable, air = (
        np.array([np.mean([fit.values[lags] for fit, _ in real_fits(path)[-100:]], 0) for path in sorted(paths)])
        for paths in (recordings.glob(f"lora-boards/{place}/*.sigmf-meta") for place in ("cable", "air"))
    )
    assert np.linalg.norm(air[:, None] - cable, axis=2).argmin(1).tolist() == [0, 1, 2, 3]
