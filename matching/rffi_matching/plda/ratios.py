"""The hardware's log-likelihood ratio: that a template's radio sent a burst, against that a stranger did.

Each side is a mixture of two Student's t densities, because radios misbehave more often than a Gaussian allows.
With m the template, W the covariance of a burst about its own template, and the rest as in `Space`:

    same      (1 - u) t(m, W)          +  u t(m, W + unusual)
    stranger  (1 - a) t(0, W + device) +  a t(m, W + alike)
"""

from typing import Any, NamedTuple

import numpy as np

from rffi_matching.fingerprints import Floats, Ints
from rffi_matching.kernels import compiled
from rffi_matching.plda.space import OUTLANDISH_FREEDOM, Projection, Space


class Placed(NamedTuple):
    """A gallery's templates on the axes of its `Space`."""

    points: Floats  # [point, axis]: each template's mean, then its sessions
    firsts: Ints  # [template + 1]: where each one's points start
    noisiness: Floats  # [template, axis]: of its mean
    day_share: Floats  # [template]: how much of a day's covariance is left in its mean
    axes: Ints  # [template]: how many it has values on
    lines: Floats  # [template, (slope, bias)]: from a ratio to a score
    slope_against: float
    knee_against: float


class Burst(NamedTuple):
    point: Floats  # [axis], on as many as it has values for
    covariance: Floats  # about its radio's true fingerprint
    other: Floats  # [without frame, with]: its log density as any stranger of the fleet


@compiled
def _project(values: Floats, errors: Floats, onto: Projection, point: Floats, covariance: Floats) -> None:
    spread = onto.axes * errors
    point[:] = np.dot(onto.axes, values - onto.centre)
    covariance += np.dot(np.dot(spread, onto.correlation), spread.T)


@compiled
def _factor(matrix: Floats, added: Floats) -> Floats:
    """The Cholesky factor of their sum, over as many axes as `matrix` has."""
    size = len(matrix)
    lower = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j] + added[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = np.sqrt(total) if i == j else total / lower[j, j]
    return lower


@compiled
def _student(lower: Floats, difference: Floats, freedom: float) -> float:
    """The log density, less its constant, over as many axes as `difference` has."""
    size, distance, volume = len(difference), 0.0, 1.0
    white = np.empty(size)
    for i in range(size):
        total = difference[i]
        for k in range(i):
            total -= lower[i, k] * white[k]
        white[i] = total / lower[i, i]
        distance += white[i] * white[i]
        volume *= lower[i, i]
    return -np.log(volume) - (freedom + size) / 2 * np.log1p(distance / freedom)


@compiled
def place_burst(values: Floats, errors: Floats, space: Space) -> Burst:
    split, first = space.preamble.axes.shape[1], len(space.preamble.axes)
    size = len(space.day) if len(values) > split and np.isfinite(errors[split]) else first
    point, covariance = np.empty(size), space.day[:size, :size] + space.packet[:size, :size]
    _project(values[:split], errors[:split], space.preamble, point[:first], covariance[:first, :first])
    if size > first:
        _project(values[split:], errors[split:], space.frame, point[first:], covariance[first:, first:])
    lower, other = _factor(covariance, space.device), np.empty(2)
    for framed in range(2):
        known = point if framed else point[:first]
        other[framed] = np.logaddexp(
            space.log_other[framed] + _student(lower, known, space.stranger_freedom),
            space.log_outlandish[framed] + _student(lower, known, OUTLANDISH_FREEDOM),
        )
    return Burst(point, covariance, other)


@compiled
def hardware_ratio(burst: Burst, template: int, axes: int, placed: Placed, space: Space) -> float:
    """On the first `axes`, which the template must have. What the burst lacks is left out on both sides too."""
    size, noisiness = min(len(burst.point), axes), placed.noisiness[template]
    framed = int(size > len(space.preamble.axes))
    within = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            own = placed.day_share[template] * space.day[i, j] + noisiness[i] * noisiness[j] * space.noise[i, j]
            within[i, j] = burst.covariance[i, j] + own
    usual, unusual = _factor(within, np.zeros((size, size))), _factor(within, space.unusual)
    points = placed.points[placed.firsts[template] : placed.firsts[template + 1]]
    same = -np.inf
    for at in range(len(points)):
        difference = burst.point[:size] - points[at, :size]
        # The mean is as likely to be the radio's state as all its sessions together.
        share = 0.0 if len(points) == 1 else np.log(0.5 / (len(points) - 1 if at else 1))
        same = np.logaddexp(same, share + space.log_usual[framed] + _student(usual, difference, space.freedom))
        same = np.logaddexp(same, share + space.log_unusual[framed] + _student(unusual, difference, space.freedom))
    alike = _student(_factor(within, space.alike), burst.point[:size] - points[0, :size], space.stranger_freedom)
    return same - np.logaddexp(burst.other[framed], space.log_alike[framed] + alike)


@compiled
def calibrated(ratio: Any, slope: Any, bias: Any, slope_against: float, knee_against: float) -> Any:
    """The score for a ratio, or for an array of them."""
    against = knee_against * np.log1p(np.maximum(-ratio, 0) / knee_against)
    return slope * np.maximum(ratio, 0) - slope_against * against + bias


@compiled
def score_of(ratio: float, template: int, placed: Placed) -> float:
    slope, bias = placed.lines[template]
    return calibrated(ratio, slope, bias, placed.slope_against, placed.knee_against)


@compiled
def expected_ratio(burst: Burst, space: Space) -> float:
    """About what a device's own burst's ratio is when it is this noisy: the information that it holds."""
    own, other = _factor(burst.covariance, space.day), _factor(burst.covariance, space.day + space.alike)
    nothing = np.zeros(len(own))
    return _student(own, nothing, 1.0) - _student(other, nothing, 1.0)
