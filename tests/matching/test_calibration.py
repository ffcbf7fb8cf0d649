import numpy as np
import pytest

from rffi_matching.calibration import Calibration, fit_calibration
from rffi_matching.rates import calibration_error, equal_error_rate
from tests.matching.fleet import DAY, DEVICE, HERE, NOISE, PACKET, bursts


def test_the_variances_are_recovered_and_survive_json():
    device, day = np.repeat(np.arange(600), 20), np.tile(np.repeat([0, 1], 10), 600)
    snr_db = np.random.default_rng(0).uniform(15, 40, (600, 2, 10))
    # Each fleet has its own receiver, which must not count as a difference between devices.
    rows = [bursts(d, t, 10, snr_db[d, t], shift=d // 10) for d in range(600) for t in range(2)]
    fitted = fit_calibration(np.concatenate(rows), device, day, device // 10, [HERE.setting] * len(device))
    variation = Calibration.model_validate_json(fitted.model_dump_json()).of(HERE.setting)
    for name, spread in (("device", DEVICE), ("day", DAY), ("packet", PACKET), ("noise", NOISE)):
        assert np.sqrt(np.diag(getattr(variation, name))).mean() == pytest.approx(spread, rel=0.1)
    assert np.array_equal(variation.day, fitted.of(HERE.setting).day)


def test_the_equal_error_rate_of_two_normals_is_their_overlap():
    scores = np.random.default_rng(0).standard_normal(20_000)
    assert equal_error_rate(scores + 2, scores) == pytest.approx(0.1587, abs=0.01)
    assert equal_error_rate([5, 5, 5, -np.inf], [0, 1]) == 0.25


def test_calibration_error_is_the_gap_between_confidence_and_truth():
    assert calibration_error([0.75] * 4 + [0.05] * 4, [1, 1, 1, 0] + [0] * 4) == pytest.approx(0.025)
