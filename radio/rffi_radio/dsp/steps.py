"""Tell a sudden change in a series from a smooth one. A radio's own level and phase move smoothly."""

import numpy as np

from rffi_radio.dsp.arrays import Floats, compiled, compiled_leaf

SIGMAS = 5.0  # noise passes this once in 3 million tries, and a burst has a few hundred
LEEWAY = 0.1  # for each doubling of the windows, in which a smooth change can hide more
STEEPEST = 2.5  # a transient may fall this many times faster in one window than in the next


@compiled_leaf
def _mean(sums: Floats, counts: Floats, first: int, stop: int) -> tuple[float, float]:
    """Return the mean of a window and its weight, which is 0 if it lies outside the series."""
    first, stop = max(0, first), min(stop, len(sums) - 1)
    weight = counts[stop] - counts[first] if first < stop else 0.0
    return ((sums[stop] - sums[first]) / weight, weight) if weight > 1e-9 else (0.0, 0.0)


@compiled_leaf
def _wander(sums: Floats, counts: Floats, width: int) -> float:
    """The variance at unit weight that would explain how neighbouring windows differ, on average."""
    total = pairs = 0.0
    for at in range(width, len(sums) - width, width):
        before, first = _mean(sums, counts, at - width, at)
        after, second = _mean(sums, counts, at, at + width)
        if first and second:
            total, pairs = total + abs(after - before) / np.sqrt(1 / first + 1 / second), pairs + 1
    return np.pi / 2 * (total / pairs) ** 2 if pairs >= 12 else 0.0


@compiled
def sharpest_step(
    values: Floats, weights: Floats, noise: float, rises: Floats, falls: Floats, narrowest: int, widest: int
) -> tuple[int, float]:
    """Return where the series steps and by how much, or (-1, 0).

    A step is what two adjacent windows differ by, beyond what their outer neighbours continue, at any width.
    noise: the variance of a value of unit weight; a series that wanders more is judged by its own wander.
    rises, falls: [place], the least step up and down that counts.
    """
    count = len(values)
    sums, counts = np.zeros(count + 1), np.zeros(count + 1)
    for n in range(count):
        sums[n + 1], counts[n + 1] = sums[n] + values[n] * weights[n], counts[n] + weights[n]
    place, size, best, width = -1, 0.0, 0.0, narrowest
    while width == narrowest or width <= min(widest, count // 3):
        noise = max(noise, _wander(sums, counts, width))
        leeway = 1 + LEEWAY * np.log2(width / narrowest)
        # To wide windows a slope at either end looks like a step, so only the narrow ones look there.
        first_place, margin = (width, 1) if width == narrowest else (3 * width // 2, 1 + width * (width > 4))
        for at in range(first_place, count - margin - margin // 2, max(1, width // 8)):
            before, first = _mean(sums, counts, at - width, at)
            after, second = _mean(sums, counts, at + 1, at + 1 + width)  # `at` may hold some of each
            step, least = abs(after - before), (rises[at] if after > before else falls[at]) * leeway
            if step <= least + best or not (first and second):
                continue
            sign = np.sign(after - before)
            earlier, outer = _mean(sums, counts, at - 2 * width, at - width)
            later, beyond = _mean(sums, counts, at + 1 + width, at + 1 + 2 * width)
            onwards = sign * (later - after) if beyond else 0.0
            trend = max(0.0, onwards, sign * (before - earlier) if outer else STEEPEST * onwards)
            excess = step - trend * (1 + 1 / width) - least - SIGMAS * np.sqrt(noise * (1 / first + 1 / second))
            if excess > best:
                place, size, best = at, after - before, excess
        width *= 2
    return place, size


@compiled
def late_onset(levels: Floats, weights: Floats, noise: float) -> int:
    """Return how many values are silent before the level jumps to 1, as when a squelch opens; 0 if it ramps up.

    noise: its power in a level of unit weight.
    """
    onset, total, most = 0, 0.0, 0.0
    for n in range(len(levels)):
        total += (0.5 - min(levels[n], 1.0)) * weights[n]
        if total > most:
            onset, most = n + 1, total
    if 2 * most < SIGMAS**2 * noise / 2:  # the log-likelihood ratio of silence, against a steady level
        return 0
    # The filters smear the jump over one value on either side.
    energy = silent = level = loud = expected = 0.0
    for n in range(max(0, onset - 5), onset - 1):
        energy, silent = energy + levels[n] ** 2 * weights[n], silent + weights[n]
        expected += noise * (weights[n] > 0)
    for n in range(onset + 1, min(len(levels), onset + 5)):
        level, loud = level + levels[n] * weights[n], loud + weights[n]
    return onset if energy < 0.02 * silent + 2.5 * expected and level >= 0.6 * loud else 0
