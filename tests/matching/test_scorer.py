"""The scorer against the mathematics, and what it learns from a gallery."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from rffi_matching.check import check_gallery
from rffi_matching.fingerprints import Dated
from rffi_matching.gallery import Gallery
from rffi_matching.plda.fleet import MOST_DEVICES
from rffi_matching.plda.space import OUTLANDISH_FREEDOM, OUTLANDISH_SHARE
from rffi_matching.templates import build_template
from tests.matching.fleet import (
    CALIBRATION,
    DAY,
    DEVICE,
    HERE,
    SIZE,
    THERE,
    accepted,
    bursts,
    gallery,
    joined,
    made,
    template,
)

# Two of each part's values move as far between days as devices lie apart, which the bundle does not know.
RESTLESS = np.where(np.arange(2 * SIZE) % SIZE < 2, 1.0, DAY)


def fleet(devices=30, extra=(), **options):
    return Gallery(CALIBRATION, [*(template(device, **options) for device in range(devices)), *extra])


def later(devices, count=3, **options):
    return joined(bursts(device, day=9, count=count, **options) for device in devices)


def hardware(enrolled, probes, claim):
    return np.array([match.evidence["hardware"] for match in enrolled.match(HERE, probes, claim)])


@pytest.mark.parametrize("frames", [False, True])
def test_the_score_is_the_ratio_of_two_mixtures_of_students_t(frames):
    scorer, weights = fleet(5, frames=True).scorers[HERE], CALIBRATION.weights
    space, probe, own = scorer.space, bursts(2, day=1, count=1, snr_db=12, frames=frames), scorer.templates[2]
    known = slice(2 * SIZE if frames else SIZE)
    axes = np.block([[space.preamble.axes, 0 * space.frame.axes], [0 * space.preamble.axes, space.frame.axes]])[
        known, known
    ]
    noise = axes * (space.preamble.correlation[0, 0] * probe.errors[0, known] ** 2) @ axes.T
    noisiness = space.noisiness(own.mean)[0]
    within = (2 * space.day + space.packet + np.outer(noisiness, noisiness) * space.noise)[known, known] + noise
    point, mean = space.project(probe.values)[0, known], space.project(own.mean.values)[0, known]
    fleetwide = (space.day + space.packet + space.device)[known, known] + noise

    def mixture(*terms):
        return logsumexp([np.log(share) + multivariate_t(*rest).logpdf(point) for share, *rest in terms])

    same = mixture(
        (1 - weights.unusual_share, mean, within, weights.freedom),
        (weights.unusual_share, mean, within + space.unusual[known, known], weights.freedom),
    )
    stranger = mixture(
        (1 - weights.alike_share, 0 * mean, fleetwide, weights.stranger_freedom),
        (OUTLANDISH_SHARE, 0 * mean, fleetwide, OUTLANDISH_FREEDOM),
        (weights.alike_share, mean, within + space.alike[known, known], weights.stranger_freedom),
    )
    assert scorer.score(probe, np.array([[2]])).ratio.item() == pytest.approx(same - stranger, abs=1e-3)


def test_a_ratio_is_trusted_only_among_many_devices_of_one_model():
    weights = CALIBRATION.weights.model_copy(update={"slope": 0.4, "slope_when_known": 1, "half_trusted_devices": 3})
    models = 20 * np.random.default_rng(0).standard_normal((30, 2 * SIZE))

    def slope(shifts):
        templates = [template(device, shift=shift) for device, shift in enumerate(shifts)]
        scorer = Gallery(CALIBRATION.model_copy(update={"weights": weights}), templates).scorers[HERE]
        scores = scorer.score(later([0], count=1, shift=shifts[0]), np.array([[scorer.index["d0"]]]))
        return scores.hardware.item() / scores.ratio.item()

    assert slope([0]) == pytest.approx(0.4) and slope([0] * 30) > 0.85
    for mixed in (models, models[np.arange(30) % 3], [models[0]] + [0] * 29):
        assert slope(mixed) < 0.6


@pytest.mark.parametrize("devices", [2, 3])
def test_a_few_devices_of_a_close_batch_keep_out_the_rest_of_it(devices):
    def close(device, day, count):
        """A seventh as far from the others as the bundle expects, and on their carrier offset."""
        nearer = -6 / 7 * DEVICE * np.random.default_rng(device).standard_normal(2 * SIZE)
        return bursts(device, day, count, ppm=0, shift=nearer)

    passed, strangers = [], joined(close(device, 9, 1) for device in range(100, 200))
    for first in range(0, 10 * devices, devices):
        templates = [made(f"d{device}", HERE, close(device, 0, 30)) for device in range(first, first + devices)]
        passed.append(accepted(Gallery(CALIBRATION, templates).match(HERE, strangers, f"d{first}")))
    assert np.mean(passed) <= 0.05


def test_the_evidence_adds_up_to_the_judged_devices_score():
    for claim, judged in ((None, "d2"), ("d7", "d7")):
        (match,) = gallery().match(HERE, bursts(2, day=1, count=1), claim)
        scores = {candidate["device_id"]: candidate["score"] for candidate in match.candidates}
        assert sum(match.evidence.values()) == pytest.approx(scores[judged], abs=0.002)
    (retuned,) = gallery().match(HERE, bursts(2, day=1, count=1, ppm=40), "d2")
    assert retuned.evidence["hardware"] > 5 and retuned.evidence["carrier_offset"] < -4


def test_what_a_burst_or_a_template_lacks_is_unknown_and_not_zero():
    preambles, frames = fleet(), fleet(frames=True)
    bare, whole = (bursts(3, day=1, snr_db=8, frames=framed) for framed in (False, True))
    assert hardware(preambles, whole, "d3") == pytest.approx(hardware(preambles, bare, "d3"), abs=0.01)
    assert hardware(frames, bare, "d3") == pytest.approx(hardware(preambles, bare, "d3"), abs=0.01)
    assert hardware(frames, whole, "d3").mean() > hardware(frames, bare, "d3").mean() + 5


def test_a_few_frames_beside_many_preambles_change_nothing_and_a_day_of_them_helps():
    def scores(frames):
        days = [[bursts(n), bursts(n, 1), bursts(n, 2, 30, frames=True)[:frames]] for n in range(10)]
        templates = [made(f"d{n}", HERE, *own[:2], joined([own[2], bursts(n, 2)])) for n, own in enumerate(days)]
        return hardware(Gallery(CALIBRATION, templates), later([3], 30, snr_db=8, frames=True), "d3").mean()

    assert scores(1) == pytest.approx(scores(0), abs=0.05) and scores(20) > scores(0) + 5


def test_a_value_with_a_large_error_is_not_held_against_a_device():
    probes = bursts(3, day=1)
    probes.values[:, 0] += 5
    assert accepted(gallery().match(HERE, probes, "d3")) == 0
    probes.errors[:, 0] = 5
    assert accepted(gallery().match(HERE, probes, "d3")) == 1


def test_days_of_enrolment_teach_it_changes_that_the_bundle_does_not_know():
    genuine, strangers = (later(devices, moves=RESTLESS) for devices in (range(30), range(100, 300)))
    one_day, three_days = (fleet(days=days, moves=RESTLESS) for days in (1, 3))
    assert accepted(one_day.match(HERE, genuine)) < 0.6 and accepted(three_days.match(HERE, genuine)) > 0.9
    assert accepted(one_day.match(HERE, strangers)) <= 0.02 and accepted(three_days.match(HERE, strangers)) <= 0.02


def test_days_are_known_from_one_packet_an_hour():
    hourly = [Dated(bursts(0, hour // 24, 24)[[hour % 24]], np.array([1e9 + 3600.0 * hour])) for hour in range(60)]
    own = build_template("d0", HERE, hourly[::-1], SIZE)
    assert (own.days, own.bursts, own.pending) == (3, 60, False)
    across_midnight = Dated(bursts(0), 86400 * 100 + np.arange(-15.0, 15))
    assert build_template("d0", HERE, [across_midnight], SIZE).days == 1


def test_one_mislabelled_device_does_not_loosen_the_rest():
    muddled = made("muddled", HERE, *(bursts(90 + day, shift=20 * day) for day in range(3)))
    plain, odd = fleet(days=3), fleet(days=3, extra=[muddled])
    forgers = later(range(100, 600), count=1, snr_db=12, ppm=0)
    assert accepted(odd.match(HERE, forgers, "d0")) <= accepted(plain.match(HERE, forgers, "d0")) + 0.01
    assert accepted(odd.match(HERE, later(range(30)))) > 0.95


def test_the_only_device_with_several_days_does_not_speak_for_the_rest():
    muddled = made("muddled", HERE, *(bursts(90 + day) for day in range(7)))
    plain, odd = (fleet(extra=extra).scorers[HERE].learned for extra in ([template(90)], [muddled]))
    assert not odd.fleet.day.freedom.any()
    assert odd.oscillators.sum(0) / odd.oscillators.sum() == pytest.approx(
        plain.oscillators.sum(0) / plain.oscillators.sum()
    )
    assert accepted(fleet(extra=[muddled]).match(HERE, later(range(30)))) > 0.95


def test_in_a_fleet_of_many_models_a_stranger_of_the_same_model_is_refused():
    models = 20 * np.random.default_rng(0).standard_normal((30, 2 * SIZE))
    mixed = Gallery(CALIBRATION, [template(device, shift=models[device]) for device in range(30)])
    assert accepted(mixed.match(HERE, later(range(100, 400), count=1, ppm=0, shift=models[0]), "d0")) <= 0.02
    assert accepted(mixed.match(HERE, later([0], count=30, shift=models[0]), "d0")) == 1


@pytest.mark.parametrize("devices", [1, 2, 30])
def test_a_burst_that_is_far_from_everything_is_a_strangers(devices):
    for size in (3, 30, 3000):
        far = later(range(100, 200), count=1, ppm=0, shift=size * np.random.default_rng(0).standard_normal(2 * SIZE))
        assert hardware(gallery(devices), far, "d0").max() < 0


def test_the_check_tests_across_days_and_names_the_devices_that_fail():
    moved = made("moved", HERE, bursts(50), bursts(50, day=1), bursts(50, day=2, shift=3))
    (check,) = check_gallery(fleet(12, [moved], days=2)).contexts
    assert (check.devices_across_days, check.unreliable) == (13, ["moved"])
    assert check.genuine_accepted == pytest.approx(12 / 13, abs=0.02)


def test_a_receiver_is_calibrated_once_it_recognises_every_device():
    for shared, calibrated in ((2, False), (3, True)):
        enrolled = gallery(10, [template(device, THERE) for device in range(shared)])
        assert {one.receiver: one.calibrated for one in enrolled.receivers()} == {"here": True, "there": calibrated}


def test_pending_templates_neither_calibrate_a_receiver_nor_hide_a_carried_one():
    few = [made(f"d{device}", THERE, bursts(device, 1, 2)) for device in range(10)]
    assert [one.calibrated for one in gallery(10, few).receivers()] == [True, False]
    calibrated = gallery(10, [*(template(device, THERE) for device in range(3)), *few[3:]])
    assert accepted(calibrated.match(THERE, later(range(3, 10)))) > 0.95


def test_one_wrong_radio_among_three_does_not_spoil_a_calibration():
    shared = [made(f"d{name}", THERE, bursts(radio, 1, ppm=3 * name, shift=2)) for name, radio in enumerate((0, 1, 77))]
    assert accepted(gallery(10, shared).match(THERE, later(range(3, 10), shift=2))) > 0.95


def test_what_was_learned_is_used_again_and_changes_no_verdict():
    before = gallery(8 * MOST_DEVICES)
    templates = [*before.templates, template(5000)]
    again, afresh = before.with_templates(templates), Gallery(CALIBRATION, templates)
    assert again.scorers[HERE].learned is before.scorers[HERE].learned
    assert again.match(HERE, later(range(20))) == afresh.match(HERE, later(range(20)))
