from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from rffi_radio.files import open_capture
from rffi_radio.protocols.wifi import equations, frame_fit
from rffi_radio.protocols.wifi.decoding import FITTED_SYMBOLS
from rffi_radio.protocols.wifi.droop import KNOTS
from rffi_radio.protocols.wifi.frame_receiver import WifiFrameReceiver
from rffi_radio.protocols.wifi.volterra import TERMS
from rffi_radio.samples import decode
from rffi_radio.simulator.scene import usual_scene
from rffi_radio.simulator.wifi_frames import aggregate, data_frame, filler, frame_fields, with_check
from tests.radio.protocols.wifi.wifi_links import LEAD, MAC, RATES, fits, frame, hear, send

NAMES = list(TERMS)
IMAGE, CUBIC, LEAK, GAIN = NAMES.index("image"), NAMES.index("cubic"), NAMES.index("leak"), len(TERMS)
BEND = GAIN + len(KNOTS) - 1
FLAWS = {IMAGE: 0.01 - 0.005j, CUBIC: -0.02 + 0.01j, LEAK: 0.008 + 0.012j}


def flawed(x):
    return x + FLAWS[IMAGE] * x.conj() + FLAWS[CUBIC] * x * (abs(x) ** 2 - 2) + FLAWS[LEAK]


def fit_of(fields, flaw=flawed, **link):
    return fits(*hear(send(fields, flaw), **link))[1].fit


def assert_terms(fit, expected, within):
    assert fit.values[:GAIN] == pytest.approx([expected.get(i, 0) for i in range(GAIN)], abs=within)


def symbols_in(fit):
    return round(10 ** fit.conditions[-2])


def filtered(x, response):
    """response: a function of the frequency over that of tone 26."""
    return np.fft.ifft(np.fft.fft(x) * response(np.fft.fftfreq(len(x)) * 128 / 26))


def cubic(x):
    return x * (abs(x) ** 2 - 2)


@pytest.mark.parametrize(
    ("name", "term"),
    {
        "image": np.conj,
        "image_slope": lambda x: filtered(x.conj(), lambda u: u),
        "image_curve": lambda x: filtered(x.conj(), lambda u: u**2 - 1 / 3),
        "cubic": cubic,
        "cubic_slope": lambda x: filtered(cubic(x), lambda u: u),
        "cubic_curve": lambda x: filtered(cubic(x), lambda u: u**2 - 1 / 3),
        "cubic_frequency": lambda x: x * (x.conj() * 2 * np.gradient(x)).imag,
        "cubic_bias": lambda x: x * (lfilter([0] * 4 + [1 / 12] * 12, 1, abs(x) ** 2) - 1),
        "fifth": lambda x: x * (abs(x) ** 4 - 6 * abs(x) ** 2 + 6),
        "conjugate_cubic": lambda x: cubic(x).conj(),
        "cube": lambda x: x**3,
        "conjugate_cube": lambda x: x.conj() ** 3,
        "power": lambda x: abs(x) ** 2 - 1,
        "square": np.square,
        "conjugate_square": lambda x: x.conj() ** 2,
        "leak": np.ones_like,
    }.items(),
)
def test_each_term_is_measured_back_and_shows_in_no_other(name, term):
    size = 0.004 - 0.003j
    assert_terms(fit_of(frame(size=600), lambda x: x + size * term(x)), {NAMES.index(name): size}, 4e-4)


@pytest.mark.parametrize("rate", RATES)
def test_neither_the_rate_nor_the_length_shows(rate):
    for size in (60, 400):
        found = fits(*hear(send(frame(rate, size), flawed)))[1]
        assert found.address == MAC and not found.unsupported
        assert_terms(found.fit, FLAWS, 2e-3)


@pytest.mark.parametrize(
    "link",
    [
        {"cfo_hz": -200e3, "clock": -40e-6},
        {"cfo_hz": 8e3, "image": 0.03j, "dc": 0.3},
        {"echoes": (0.7, 0, 0, 0, 0.65j, 0, 0, 0, 0, 0, 0, 0, 0.2)},
        {"rate_hz": 25e6, "image": 0.03},
        {"rate_hz": 40e6, "offset_hz": 3e6, "image": 0.03, "dc": 0.3},
        {"rate_hz": 80e6, "offset_hz": 20e6, "image": 0.03, "dc": 0.3},
    ],
    ids=str,
)
def test_the_channel_and_the_receiver_drop_out(link):
    assert_terms(fit_of(frame(size=1200), **link), FLAWS, 8e-4)


def test_a_dc_blocker_does_not_move_the_leak():
    samples, settings = hear(send(frame(size=600), flawed), cfo_hz=6e3)
    blocked = lfilter([1, -1], [1, 2 * np.pi * 2e3 / 20e6 - 1], samples).astype(np.complex64)
    # Left alone, a corner at a third of the offset turns the leak by 0.3 radians: 0.0046.
    assert fits(blocked, settings)[1].fit.values[LEAK] == pytest.approx(FLAWS[LEAK], abs=1e-3)


def test_a_short_guard_is_cut_well_when_a_cyclic_shift_has_moved_the_preamble():
    def shifted(x):  # the legacy fields, 200 ns early
        return np.r_[x[8:1120], np.zeros(8), x[1120:]]

    fit = fit_of(frame(6.5, short_guard=True), lambda x: flawed(shifted(x)), snr_db=45)
    assert 20 * fit.conditions[0] > 35


def test_with_no_carrier_offset_the_leak_is_unknown_rather_than_zero():
    near, far = (fit_of(frame(), cfo_hz=cfo_hz, snr_db=30, dc=0.1) for cfo_hz in (0, 50e3))
    assert near.errors[LEAK] > abs(FLAWS[LEAK]) > 10 * far.errors[LEAK]
    further = fit_of(frame(), cfo_hz=-150e3, snr_db=30)
    assert near.conditions[-3] < 0.3 and far.conditions[-3] == further.conditions[-3] == 1


def test_droop_is_measured_over_the_spans_that_a_frame_reaches():
    def droop(x):
        symbol = (np.arange(len(x)) / 2 - 368) / 80  # at the middle of each transform
        return x * np.exp(-0.0005 * symbol + 0.3j * np.maximum(0, symbol - 24) / 72)

    fit = fit_of(frame(size=570), droop)
    assert symbols_in(fit) == 97
    assert fit.values[GAIN : BEND - 1] == pytest.approx(-0.0005 * np.diff(KNOTS)[:-1], abs=5e-4)
    assert fit.values[BEND:-1] == pytest.approx([0, 0.3], abs=0.01)
    assert fit.errors[BEND - 1] > 0.1 and fit.errors[-1] > 1


@pytest.mark.parametrize(
    ("snr_db", "rate", "size"), [(5, 6, 100), (15, 18, 300), (15, 54, 300), (25, 24, 28), (30, 52, 200), (30, 6, 300)]
)
def test_errors_are_the_scatter_between_payloads(snr_db, rate, size):
    scene = replace(usual_scene("wifi"), snr_db=(snr_db, snr_db), wifi_mode=RATES[rate], frame_bytes=size)
    packets = scene.record(1, 0, 60, MAC)
    found = [fit for samples in packets.samples if (fit := fits(samples, packets.settings)[1].fit)]
    values, errors = (np.array(column)[:, :GAIN] for column in list(zip(*found, strict=True))[:2])
    spread = np.sqrt(np.mean(abs(values - np.average(values, 0, errors**-2)) ** 2 / errors**2, axis=0))
    assert len(found) > 50 and spread.min() > 0.6 and spread.max() < 1.45


def test_noise_does_not_draw_values_toward_zero():
    sent = send(frame(6, 28), lambda x: x + 0.03 * x.conj())
    images = [fits(*hear(sent, snr_db=6, seed=seed))[1].fit.values[IMAGE] for seed in range(200)]
    assert np.mean(images) == pytest.approx(0.03, abs=0.003)


def test_the_same_bytes_do_not_make_two_radios_alike():
    rng = np.random.default_rng(0)
    fields = frame_fields(with_check(bytes(300)), RATES[12], rng).fields
    assert_terms(fit_of(fields), FLAWS, 8e-4)
    assert_terms(fit_of(fields, lambda x: x - 0.01 * x.conj()), {IMAGE: -0.01}, 8e-4)


def test_a_fit_holds_nothing_of_the_payload():
    first, second = (fit_of(frame(54, 40, seed), lambda x: x, echoes=(1,), snr_db=50) for seed in (1, 2))
    # The tones differ by 1.4, and their neighbouring points by 0.3. What is kept differs by the noise alone.
    assert np.all(abs(first.values - second.values) < 4 * np.hypot(first.errors, second.errors))
    assert max(abs(first.residual).max(), abs(second.residual).max()) < 5 * 10 ** (-50 / 20)


def test_the_residual_shows_a_flaw_on_the_tone_that_has_it():
    fit = fit_of(frame(size=900), lambda x: x + 0.02 / np.sqrt(52) * np.exp(2j * np.pi * 10 / 128 * np.arange(len(x))))
    sizes = fit.residual[56:].real
    assert np.argmax(sizes) == 28 + 9 and sizes.max() == pytest.approx(0.02, rel=0.15)


def test_the_equaliser_forces_strong_tones_and_spares_faded_ones(monkeypatch):
    calls, weights = [], equations.equaliser_weights
    monkeypatch.setattr(equations, "equaliser_weights", lambda *args: calls.append(args) or weights(*args))
    fit_of(frame(6), snr_db=20, echoes=(0.7, 0, 0, 0, 0.7))  # nulls at tones -16 and 16
    [(channel, noise)] = calls
    restored = (weights(channel, noise) * channel).real
    assert restored[[-5, 5, 26]] == pytest.approx(1) and restored[[-16, 16]].max() < 0.5


def test_a_frame_cut_short_is_used_as_far_as_it_goes_and_names_nobody():
    samples, settings = hear(send(frame(24, 600), flawed), snr_db=40)
    stop = LEAD + 400 + 20 * 80
    for rest in (samples[:0], 0 * samples[stop:], hear(send(frame(24, 600, seed=5)))[0][stop + 37 :]):
        found = fits(np.r_[samples[:stop], rest], settings)[1]
        assert found.address is None and 19 <= symbols_in(found.fit) <= 21
        assert_terms(found.fit, FLAWS, 3e-3)


def test_a_collision_costs_only_the_symbols_that_it_hit():
    samples, settings = hear(send(frame(24, 600), flawed), snr_db=40)
    samples[2100:2500] += hear(send(frame(seed=5)))[0][1013:1413]
    found = fits(samples, settings)[1]
    assert found.address is None and 44 <= symbols_in(found.fit) <= 47
    assert_terms(found.fit, FLAWS, 2e-3)


def test_data_too_weak_to_read_leaves_the_signalling_with_larger_errors():
    unread, read = (fit_of(frame(rate), snr_db=14) for rate in (65, 6.5))
    assert symbols_in(unread) == 3 and unread.errors[IMAGE] > 4 * read.errors[IMAGE]


def test_an_aggregate_gives_its_sender_and_every_symbol():
    rng = np.random.default_rng(0)
    data = aggregate([data_frame(MAC, 100, rng) for _ in range(3)])
    found = fits(*hear(send(frame_fields(data, RATES[26], rng, short_guard=True, aggregated=True).fields, flawed), 35))[
        1
    ]
    assert found.address == MAC and symbols_in(found.fit) == 4 + RATES[26].symbols_for(len(data))


def test_a_long_frame_is_decoded_whole_and_fitted_up_to_the_limit():
    samples, settings = hear(send(frame(6, 1500), flawed), rate_hz=40e6)
    found = fits(samples, settings)[1]
    assert found.address == MAC and FITTED_SYMBOLS - 5 <= symbols_in(found.fit) <= FITTED_SYMBOLS
    assert found.stop == pytest.approx(len(samples) - 2 * LEAD, abs=4)


def test_a_preamble_with_nothing_readable_after_it_has_no_frame_part():
    rng = np.random.default_rng(0)
    for seed, fields in enumerate([[]] * 50 + [filler(RATES[6], rng).fields for _ in range(150)]):
        found = fits(*hear(send(fields), snr_db=5 + seed % 25, seed=seed))[1]
        assert (found.fit, found.address, found.unsupported) == (None, None, False)


@pytest.mark.parametrize("fields", [frame(6, 20), frame(26, 40, short_guard=True)], ids=["legacy", "HT"])
def test_any_cut_or_damage_gives_a_finite_fit_or_none(fields):
    samples, settings = hear(send(fields, flawed), snr_db=30)
    receiver = WifiFrameReceiver(settings)
    whole = receiver.baseband(samples[LEAD + 5 :])  # starts late, too
    [burst] = receiver.find(whole)
    damaged = [np.r_[whole[:at], np.full(9, bad, np.complex64), whole[at + 9 :]] for bad in (np.nan, np.inf, 1e30)
               for at in range(200, len(whole) - 9, 61)]  # fmt: skip
    for baseband in [*(whole[:stop] for stop in range(310, len(whole))), *damaged]:
        with np.errstate(all="ignore"):
            fit, _, stop, unsupported, *_ = receiver.fit_frame(baseband, burst, baseband)
        assert stop <= len(baseband) and not (unsupported and len(baseband) < len(whole))
        if fit is not None:
            assert [len(part) for part in fit] == [*[frame_fit.VALUES] * 2, frame_fit.POSITIONS, frame_fit.CONDITIONS]
            assert [part.dtype for part in fit] == [np.complex64, np.float32] * 2
            assert np.isfinite(np.concatenate(fit)).all() and fit.errors.min() > 0


def test_the_real_routers_image_scatters_a_third_as_much_as_the_released_preambles(recordings):
    released, framed = [], []
    for path in recordings.glob("wifi-router/*/*.sigmf-meta"):
        capture = open_capture(path, {})
        receiver, features = (
            WifiFrameReceiver(capture.settings),
            np.empty(WifiFrameReceiver.feature_length, np.complex64),
        )
        baseband, images = receiver.baseband(decode(capture.read(), capture.settings.datatype)), []
        for burst in receiver.find(baseband):
            found = receiver.fit_frame(baseband, burst, baseband)
            assert found.fit is not None and not found.unsupported
            receiver.measure(baseband, burst, features)
            if found.address == MAC and symbols_in(found.fit) > 4:  # its acknowledgements go at another power
                images.append((features[1], found.fit.values[IMAGE]))
        if images:
            before, after = (images - np.mean(images, axis=0)).T
            released, framed = [*released, *before], [*framed, *after]
    assert len(framed) > 100 and np.std(framed) < np.std(released) / 3
