"""Error rates from scores."""

import numpy as np
from numpy.typing import ArrayLike

from rffi_matching.fingerprints import Floats


def det_curve(genuine: ArrayLike, strangers: ArrayLike) -> tuple[Floats, Floats]:
    """Return the false accept and false reject rates as the threshold rises. A score of -inf is never accepted."""
    genuine, strangers = np.sort(np.asarray(genuine, float)), np.sort(np.asarray(strangers, float))
    scores = np.concatenate([genuine, strangers])
    thresholds = np.append(np.unique(scores[np.isfinite(scores)]), np.inf)
    false_accept = 1 - np.searchsorted(strangers, thresholds) / len(strangers)
    return false_accept, np.searchsorted(genuine, thresholds) / len(genuine)


def equal_error_rate(genuine: ArrayLike, strangers: ArrayLike) -> float:
    """The lowest value, over all thresholds, of the worse of the two error rates."""
    return float(np.maximum(*det_curve(genuine, strangers)).min())


def calibration_error(confidences: ArrayLike, outcomes: ArrayLike) -> float:
    """The mean gap between confidence and how often it came true, over ten bins of confidence."""
    confidences = np.asarray(confidences, float)
    bins = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidences - np.asarray(outcomes, float))).sum() / len(bins))
