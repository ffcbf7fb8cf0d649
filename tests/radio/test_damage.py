"""Each kind of damage is done to a simulated packet, and must be named; what a radio does by itself must not be."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.faults.harm import blank, collide, lose, step_gain
from rffi_radio.front_end import FrontEnd, FrontEndSpec
from rffi_radio.samples import decode
from rffi_radio.simulator.scene import usual_scene, varied_scene
from rffi_radio.streams.plans import preamble_samples
from rffi_radio.streams.scanning import scan_body

both = pytest.mark.parametrize("protocol", ["wifi", "lora"])


@cache
def packet(protocol, device=0, **changes):
    """Return a whole frame at 30 dB, its settings, and the samples at which a share of its preamble has passed."""
    scene = usual_scene(protocol, seed=3)
    scene = replace(scene, settings=scene.settings.but(**changes), snr_db=(30, 30))
    sent = scene.record(device, 0, 1, scene.address(device))
    settings = sent.settings.but(packet_samples=None)
    return sent.samples[0], settings, lambda share: round(sent.start_sample[0] + share * preamble_samples(settings))


def damages(samples, settings, version=2):
    bursts = FrontEnd(FrontEndSpec(protocol=settings.protocol, version=version)).analyse(samples, settings)
    return [burst.damage for burst in bursts.records()]


@both
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("share", [0.1, 0.23, 0.41, 0.5, 0.66, 0.83])
def test_one_lost_sample_is_named_wherever_it_was(protocol, version, share):
    samples, settings, at = packet(protocol)
    assert damages(samples, settings, version) == [None]
    assert damages(lose(samples, at(share), 1), settings, version) == ["lost_samples"]


@pytest.mark.parametrize(("share", "count"), [(0.05, 300), (0.66, 100), (0.8, 700), (1.1, 50), (1.2, 333)])
def test_many_lost_samples_never_leave_a_lora_burst_usable_and_mistimed(share, count):
    samples, settings, at = packet("lora")
    [damage] = damages(lose(samples, at(share), count), settings)
    assert damage in ("lost_samples", "missing_start")


@both
@pytest.mark.parametrize("change_db", [-6, -2, 3])
@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_a_gain_step_is_named(protocol, change_db, share):
    samples, settings, at = packet(protocol)
    assert damages(step_gain(samples, at(share), change_db), settings) == ["gain_step"]


def test_a_gain_step_in_a_wifi_frame_is_not_taken_for_droop():
    samples, settings, at = packet("wifi")
    assert damages(step_gain(samples, at(3), -2), settings) == ["gain_step"]


@pytest.mark.parametrize(
    ("protocol", "share"),
    [("wifi", 0.05), ("wifi", 0.2), ("lora", 0.008), ("lora", 0.05), ("lora", 0.11), ("lora", 0.17)],
)
def test_a_squelch_that_opens_late_is_named(protocol, share):
    samples, settings, at = packet(protocol)
    assert damages(blank(samples, 0, at(share)), settings) == ["missing_start"]


@pytest.mark.parametrize(("protocol", "share"), [("wifi", 0.3), ("lora", 0.55)])
def test_a_weaker_signal_that_starts_inside_a_preamble_is_a_collision(protocol, share):
    (samples, settings, at), (other, _, other_at) = packet(protocol), packet(protocol, device=1)
    assert damages(collide(samples, at(share), other[other_at(1.6) : other_at(3)], -10), settings) == ["collision"]


@both
@pytest.mark.parametrize("error", [-0.002, 0.002])
def test_a_sample_rate_that_is_slightly_wrong_is_named(protocol, error):
    samples, settings, _ = packet(protocol, sample_rate={"wifi": 25e6, "lora": 1e6}[protocol])
    assert damages(samples, settings.but(sample_rate=settings.sample_rate * (1 + error))) == ["wrong_sample_rate"]


def test_swapped_wifi_is_never_usable():
    found = [damages(packet("wifi", device)[0].conj(), packet("wifi")[1]) for device in range(12)]
    assert {damage for some in found for damage in some} == {"swapped_iq"}


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ({"spreading_factor": 9, "bandwidth": 250e3}, {"spreading_factor": 7, "bandwidth": 125e3}),
        ({"spreading_factor": 7, "bandwidth": 125e3}, {"spreading_factor": 9, "bandwidth": 250e3}),
    ],
)
def test_chirps_of_the_same_slope_and_another_width_are_never_usable(sent, read):
    for device in range(4):
        samples, settings, _ = packet("lora", device, **sent)
        bursts = FrontEnd(FrontEndSpec(protocol="lora")).analyse(np.r_[samples, samples], settings.but(**read))
        assert not bursts.usable().any()


def test_up_chirps_are_no_header():
    samples, settings, at = packet("lora")
    assert damages(samples[at(0) :], settings.but(segment="header")) == ["poor_fit"]


@both
def test_a_nan_spoils_only_its_own_burst(protocol):
    samples, settings, at = packet(protocol)
    body = np.r_[np.full(500, np.nan), samples, samples, samples].astype(np.complex64)
    body[500 + len(samples) + at(0.5)] = np.nan
    assert damages(decode(body.tobytes(), "cf32_le"), settings) == [None, "lost_samples", None]


@both
def test_a_damaged_frame_still_gives_its_address(protocol):
    samples, settings, at = packet(protocol)
    front_end = FrontEnd(FrontEndSpec(protocol=protocol, version=2))
    bursts, addresses = front_end.read(step_gain(samples, at(0.1), -4), settings)[:2]
    assert bursts.records()[0].fault == "damaged" and addresses == [usual_scene(protocol).address(0)]


@both
@pytest.mark.parametrize("form", ["slow rise", "overshoot", "phase pull"])
def test_a_strong_but_smooth_turn_on_is_no_damage(protocol, form):
    samples, settings, at = packet(protocol)
    left = np.exp(-np.maximum(np.arange(len(samples)) - at(0), 0) / (at(0.06) - at(0)))
    gain = {"slow rise": 1 - 0.7 * left, "overshoot": 1 + 0.3 * left, "phase pull": np.exp(1j * left)}[form]
    assert damages(((samples - samples.mean()) * gain).astype(np.complex64), settings) == [None]


@both
def test_radios_with_random_flaws_are_hardly_ever_called_damaged(protocol):
    sent = [varied_scene(protocol, 17, number).record(0, 0, 1) for number in range(100)]
    found = [burst for one in sent for piece in scan_body(one.body(), one.settings) for burst in piece.bursts.records()]
    assert len(found) == 100 and sum(burst.damaged > 0 for burst in found) <= 1
