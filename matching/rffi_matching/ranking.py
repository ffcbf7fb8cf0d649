"""Find each burst's likeliest templates by a rough distance, and score those in full."""

from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Floats, Ints
from rffi_matching.kernels import compiled
from rffi_matching.offsets import JUMPED, RETUNED, Oscillators, drift_from, offset_score
from rffi_matching.plda.ratios import Burst, Placed, hardware_ratio, place_burst, score_of
from rffi_matching.plda.space import Space

NOBODY = -1
# How many templates are scored in full. Past the fewest, one is dropped if its rough score is this far behind the best.
FEWEST, MOST, OUT_OF_REACH = 3, 8, 12.0
OFFSET_RANGE = -np.log(JUMPED * RETUNED)  # from the offset's lowest score to its highest


class Scores(NamedTuple):
    """[burst, place]: first the templates that were asked for, then the likeliest others, then NOBODY."""

    template: Ints
    ratio: Floats  # the hardware's, before it is calibrated
    hardware: Floats
    offset: Floats
    drift_ppm: Floats
    drift_hz: Floats
    flawless: Floats  # [burst]: the hardware's score against a transmitter with no flaws
    expected: Floats  # [burst]: about the ratio that a device's own burst would have if it were this noisy


@compiled
def _likeliest(
    burst: Burst, cfo_hz: float, carrier_hz: float, left_out: int, placed: Placed, space: Space, of: Oscillators
) -> Ints:
    size = len(burst.point)
    point, weights = burst.point.astype(np.float32), np.empty(size, np.float32)
    for axis in range(size):
        own = burst.covariance[axis, axis] + space.day[axis, axis]
        weights[axis] = 0.5 / own - 0.5 / (own + 2 * space.device[axis, axis])
    usual_move = of.packet_variance + np.sum(of.moves[:, 0] * of.moves[:, 1]) ** 2
    nearest, costs = np.full(MOST, NOBODY), np.full(MOST, np.inf)
    for template in range(len(of.middle_hz)):
        cost, shared = np.inf, min(size, placed.axes[template])
        for at in range(placed.firsts[template], placed.firsts[template + 1]):
            distance = np.float32(0)
            for axis in range(shared):
                step = point[axis] - placed.points[at, axis]
                distance += weights[axis] * step * step
            cost = min(cost, float(distance) * size / shared)
        if template == left_out or not cost < costs[-1]:
            continue
        away = max(0.0, abs(drift_from(template, cfo_hz, carrier_hz, of)[0]) - of.half_range[template])
        cost += min(OFFSET_RANGE, 2 * np.log1p(away**2 / (3 * usual_move)))
        place = MOST - 1
        if cost < costs[place]:
            while place and cost < costs[place - 1]:
                nearest[place], costs[place] = nearest[place - 1], costs[place - 1]
                place -= 1
            nearest[place], costs[place] = template, cost
    count = 0
    while count < MOST and nearest[count] != NOBODY and (count < FEWEST or costs[count] < costs[0] + OUT_OF_REACH):
        count += 1
    return nearest[:count]


@compiled
def score_bursts(
    rows: Floats, asked: Ints, search: bool, left_out: int, placed: Placed, space: Space, of: Oscillators
) -> Scores:
    """rows: those of `Fingerprints`. asked: [burst, place], templates to score whether or not they are likely.

    A template after the last that `of` knows is the flawless transmitter's.
    """
    count, places, values = len(rows), asked.shape[1] + MOST * search, (rows.shape[1] - 3) // 2
    listed, out = np.full((count, places), NOBODY), np.full((5, count, places), -np.inf)
    scores = Scores(listed, out[0], out[1], out[2], out[3], out[4], np.full(count, -np.inf), np.empty(count))
    for index in range(count):
        cfo_hz, carrier_hz, snr_db = rows[index, 0], rows[index, 1], rows[index, 2]
        burst = place_burst(rows[index, 3 : 3 + values], rows[index, 3 + values :], space)
        place, scores.expected[index] = asked.shape[1], burst.expected
        for at in range(place):
            listed[index, at] = asked[index, at]
        if search:
            for likely in _likeliest(burst, cfo_hz, carrier_hz, left_out, placed, space, of):
                if not (asked[index] == likely).any():
                    listed[index, place] = likely
                    place += 1
        tried, flawless = 0, -np.inf
        for at in range(place):
            template = listed[index, at]
            if template != NOBODY:
                drift_ppm, per_ppm = drift_from(template, cfo_hz, carrier_hz, of)
                axes = min(len(burst.point), placed.axes[template])
                scores.ratio[index, at] = ratio = hardware_ratio(burst, template, axes, placed, space)
                scores.hardware[index, at] = score_of(ratio, template, placed)
                # On the same axes, or a forger could hide a flawless preamble behind a flawed frame.
                if search and axes != tried and len(placed.axes) > len(of.middle_hz):
                    flawless = hardware_ratio(burst, len(of.middle_hz), min(axes, placed.axes[-1]), placed, space)
                    tried = axes
                scores.flawless[index] = max(scores.flawless[index], score_of(flawless, template, placed))
                scores.offset[index, at] = offset_score(template, drift_ppm, cfo_hz / per_ppm, snr_db, of)
                scores.drift_ppm[index, at], scores.drift_hz[index, at] = drift_ppm, drift_ppm * per_ppm
    return scores
