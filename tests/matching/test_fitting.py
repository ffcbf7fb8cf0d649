import numpy as np
import pytest

from rffi_matching.calibration import Calibration, Weights
from rffi_matching.fitting.episodes import draw_episodes
from rffi_matching.fitting.labelled import LabelledFleet
from rffi_matching.fitting.variation import adapted, fit_families
from rffi_matching.fitting.weights import fit_weights
from rffi_matching.ranking import NOBODY
from rffi_matching.rates import calibration_error, equal_error_rate
from tests.matching.fleet import CALIBRATION, DAY, DEVICE, HERE, NOISE, PACKET, SIZE, VARIATION, bursts, joined


def fleet(number, devices=10, days=2, count=10, snr_db=(15, 40), **options):
    """Each fleet has its own receiver, which must not count as a difference between devices."""
    rng, own = np.random.default_rng(number), range(number * devices, (number + 1) * devices)
    rows = [
        bursts(device, day, count, rng.uniform(*snr_db, count), shift=number, frames=True, **options)
        for device in own
        for day in range(days)
    ]
    return LabelledFleet(
        HERE.setting, joined(rows), np.repeat(own, days * count), np.tile(np.repeat(range(days), count), devices)
    )


def test_the_variances_are_recovered_and_survive_json():
    fitted = Calibration(families=fit_families(list(map(fleet, range(60))), SIZE, 0), weights=Weights())
    variation = Calibration.model_validate_json(fitted.model_dump_json()).of(HERE.setting)
    for name, spread in (("device", DEVICE), ("day", DAY), ("packet", PACKET), ("noise", NOISE)):
        assert np.sqrt(np.diag(getattr(variation, name))).mean() == pytest.approx(spread, rel=0.1), name
    assert np.array_equal(variation.day, fitted.of(HERE.setting).day)


def test_a_fleet_that_moves_more_between_days_raises_the_covariance():
    own = adapted(VARIATION, Weights(), fleet(0, devices=100, days=3, moves=3 * DAY))
    assert np.sqrt(np.diag(own.day)).mean() == pytest.approx(3 * DAY, rel=0.15)


def test_fitting_calibrates_scores_that_start_overconfident():
    """Strangers pass a threshold t on a true log-likelihood ratio with probability under exp(-t)."""
    fleets = [fleet(number, 12, 3, 15, (0, 6)) for number in range(20)]
    episodes = list(draw_episodes(CALIBRATION.families, fleets, 60))
    start = CALIBRATION.weights.model_copy(update={"slope": 4, "slope_when_known": 4})

    def share_of_strangers_over(weights, threshold):
        scores = [
            one.scorer(weights).score(one.probes, one.claims).hardware[one.sender == NOBODY].ravel() for one in episodes
        ]
        return np.mean(np.concatenate(scores) > threshold)

    fitted = fit_weights(episodes, start, steps=())
    assert fitted.slope == pytest.approx(1, abs=0.4)
    assert share_of_strangers_over(fitted, 4) < np.exp(-4) < share_of_strangers_over(start, 4)


def test_the_equal_error_rate_of_two_normals_is_their_overlap():
    scores = np.random.default_rng(0).standard_normal(20_000)
    assert equal_error_rate(scores + 2, scores) == pytest.approx(0.1587, abs=0.01)
    assert equal_error_rate([5, 5, 5, -np.inf], [0, 1]) == 0.25


def test_calibration_error_is_the_gap_between_confidence_and_truth():
    assert calibration_error([0.75] * 4 + [0.05] * 4, [1, 1, 1, 0] + [0] * 4) == pytest.approx(0.025)
