"""A device that sends at regular times has a schedule, to which a second radio can only add packets."""

from itertools import pairwise

import numpy as np

from rffi_matching.fingerprints import Floats, Ints
from rffi_matching.watch.receptions import Mask, Receptions

FEWEST_GAPS, REGULARITY = 6, 0.8  # in a schedule, unlike random traffic, the median gap is near the mean
PUNCTUALITY = 0.05  # as a share of the period: three minutes, for an hourly meter


def beyond_schedule(heard: Receptions, first: int, last: int) -> float | None:
    """How many more packets came in that span than the schedule has; None if there was none until then."""
    gaps_s = np.diff(heard.times_s[:first]) / (1 + heard.passed_over[1:first])
    if len(gaps_s) < FEWEST_GAPS or not np.median(gaps_s) > gaps_s.mean() * REGULARITY:
        return None
    sent = last - first + heard.passed_over[first + 1 : last + 1].sum()
    return float(sent - (heard.times_s[last] - heard.times_s[first]) / gaps_s.mean())


def off_schedule(moments_s: Floats, passed_over: Ints) -> Mask:
    """The packets that did not come a whole number of periods after the last that did, going by the earliest ones."""
    times_s, off = moments_s.tolist(), np.zeros(len(moments_s), bool)
    gaps_s = (np.diff(moments_s) / (1 + passed_over[1:]))[:FEWEST_GAPS]
    if len(gaps_s) < FEWEST_GAPS or not (period_s := float(np.median(gaps_s))):
        return off

    def is_punctual(wait_s: float) -> bool:
        return abs(wait_s / period_s - max(1, round(wait_s / period_s))) <= PUNCTUALITY

    punctual_s = times_s[0]
    for number, (before_s, time_s) in enumerate(pairwise(times_s), 1):
        # Two in a row that are a period apart have moved the schedule, as a restart does.
        off[number] = not (is_punctual(time_s - punctual_s) or is_punctual(time_s - before_s))
        punctual_s = punctual_s if off[number] else time_s
    return off
