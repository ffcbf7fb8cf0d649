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
    day_share: Floats  # [template, (preamble, frame)]: how much of a day's covariance is left in its mean
    axes: Ints  # [template]: how many it has values on
    lines: Floats  # [template, (slope, bias)]: from a ratio to a score
    slope_against: float
    knee_against: float


class Burst(NamedTuple):
    point: Floats  # [axis], on as many as it has values for
    covariance: Floats  # about its radio's true fingerprint
    other: Floats  # [without frame, with]: its log density as any stranger of the fleet
    expected: float  # about the ratio of a device's own burst when it is this noisy: the information that it holds


@compiled
def _project(values: Floats, errors: Floats, onto: Projection, point: Floats, covariance: Floats) -> None:
    spread = onto.axes * errors
    point[:] = np.dot(onto.axes, values - onto.centre)
    covariance += np.dot(np.dot(spread, onto.correlation), spread.T)


@compiled
def _factors(matrix: Floats, one: Floats, other: Floats) -> Floats:
    """[3, size, size]: the Cholesky factors of `matrix`, and of its sum with each of the others.

    Their diagonals are inverted. Three take little longer than one, since the processor overlaps them.
    """
    size = len(matrix)
    lower = np.empty((3, size, size))
    for i in range(size):
        for j in range(i + 1):
            a, b, c = matrix[i, j], matrix[i, j] + one[i, j], matrix[i, j] + other[i, j]
            for k in range(j):
                a -= lower[0, i, k] * lower[0, j, k]
                b -= lower[1, i, k] * lower[1, j, k]
                c -= lower[2, i, k] * lower[2, j, k]
            if i == j:
                a, b, c = 1 / np.sqrt(a), 1 / np.sqrt(b), 1 / np.sqrt(c)
            else:
                a, b, c = a * lower[0, j, j], b * lower[1, j, j], c * lower[2, j, j]
            lower[0, i, j], lower[1, i, j], lower[2, i, j] = a, b, c
    return lower


@compiled
def _student(lower: Floats, difference: Floats, freedom: float) -> float:
    """The log density, less its constant, over as many axes as `difference` has. lower: one of `_factors`."""
    size, distance, height = len(difference), 0.0, 1.0
    white = np.empty(size)
    for i in range(size):
        total = difference[i]
        for k in range(i):
            total -= lower[i, k] * white[k]
        white[i] = total * lower[i, i]
        distance += white[i] * white[i]
        height *= lower[i, i]
    return np.log(height) - (freedom + size) / 2 * np.log1p(distance / freedom)


@compiled
def place_burst(values: Floats, errors: Floats, space: Space) -> Burst:
    split, first = space.preamble.axes.shape[1], len(space.preamble.axes)
    size = len(space.day) if len(values) > split and np.isfinite(errors[split]) else first
    point, covariance = np.empty(size), space.day[:size, :size] + space.packet[:size, :size]
    _project(values[:split], errors[:split], space.preamble, point[:first], covariance[:first, :first])
    if size > first:
        _project(values[split:], errors[split:], space.frame, point[first:], covariance[first:, first:])
    factors, other = _factors(covariance + space.day[:size, :size], space.device - space.day, space.alike), np.empty(2)
    own, lower, alike = factors[0], factors[1], factors[2]
    for framed in range(2):
        known = point if framed else point[:first]
        other[framed] = np.logaddexp(
            space.log_other[framed] + _student(lower, known, space.stranger_freedom),
            space.log_outlandish[framed] + _student(lower, known, OUTLANDISH_FREEDOM),
        )
    expected = _student(own, np.zeros(size), 1.0) - _student(alike, np.zeros(size), 1.0)
    return Burst(point, covariance, other, expected)


@compiled
def hardware_ratio(burst: Burst, template: int, axes: int, placed: Placed, space: Space) -> float:
    """On the first `axes`, which the template must have. What the burst lacks is left out on both sides too."""
    size, noisiness = min(len(burst.point), axes), placed.noisiness[template]
    first, day_share = len(space.preamble.axes), placed.day_share[template]
    framed = int(size > first)
    within = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            own = day_share[int(j >= first)] * space.day[i, j] + noisiness[i] * noisiness[j] * space.noise[i, j]
            within[i, j] = burst.covariance[i, j] + own
    factors = _factors(within, space.unusual, space.alike)
    usual, unusual = factors[0], factors[1]
    points = placed.points[placed.firsts[template] : placed.firsts[template + 1]]
    same = -np.inf
    for at in range(len(points)):
        difference = burst.point[:size] - points[at, :size]
        # The mean is as likely to be the radio's state as all its sessions together.
        share = 0.0 if len(points) == 1 else np.log(0.5 / (len(points) - 1 if at else 1))
        same = np.logaddexp(same, share + space.log_usual[framed] + _student(usual, difference, space.freedom))
        same = np.logaddexp(same, share + space.log_unusual[framed] + _student(unusual, difference, space.freedom))
    alike = _student(factors[2], burst.point[:size] - points[0, :size], space.stranger_freedom)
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
