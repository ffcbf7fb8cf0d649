"""The sequential test for another radio on a device's address: a window-limited generalised likelihood ratio.

After each doubtful packet it asks whether some group of the latest packets, taken together, is a stranger's. It keeps
no running sum, so packets may arrive in any order. `python -m benchmarks.incidents.fit` shows the trade-off behind
BAR and the allowances.
"""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Floats
from rffi_matching.watch.receptions import Judge, Mask, Receptions

FALSE_ALARMS_PER_DEVICE_DAY = 1e-3  # the rate that BAR is set for
BAR = 1.0
FEWEST_PACKETS = 3  # one or two odd packets are a collision or a glitch
WINDOWS = (3, 5, 8, 12, 20, 32, 48, 1000)  # packets
# A device's own packets look like a stranger's too, if only a few are taken, or if the worst are picked from many.
FEW_ALLOWANCE, PICKING_ALLOWANCE = 1.5, 0.8
# The worst of very many are worse still: this much for each factor of e beyond ten passed over for each one picked.
CROWD_ALLOWANCE = 0.3
# A fade or noise spoils the owner's own packets, and adds none. So packets beyond its schedule count against it, and
# a few that keep to it are given more doubt. In a schedule, unlike random traffic, the median gap is near the mean.
EXTRA_WEIGHT, ON_SCHEDULE_ALLOWANCE, SCHEDULE_GAPS, REGULARITY = 0.5, 1.5, 6, 0.8
ELSEWHERE_DB, UNHEARD_DB = 6.0, -6.0  # a link seldom moves by 6 dB, so such a packet may be from another place
# No weather moves a crystal this far. The offset then counts against the device, and double if it comes and goes.
FAR_PPM, FAR_WEIGHT = 4.0, 1.0
# A device that comes near the bar on most days has a higher one, within a limit that no slow attacker can push past.
HABIT_DAYS, HABIT_MARGIN, MOST_LENIENCY = 3, 0.8, 1.0
CLEARLY_OWN, PROBABLY_OWN, FAIR_SHARE = 2.5, 0.5, 0.3
# The owner is missing once it has let this many of its usual intervals pass, and at least this long.
MISSED_INTERVALS, LEAST_ABSENCE_S = 1.5, 1800.0


class Finding(NamedTuple):
    evidence: float  # for another radio, after the allowances; an incident opens above the bar
    packets: Mask


class _Group(NamedTuple):
    packets: Mask
    allowance: float


def is_doubtful(score: float, drifts_ppm: Sequence[float]) -> bool:
    """Of one packet. Only these start the test."""
    return score < 0 or any(abs(drift) > FAR_PPM for drift in drifts_ppm)


def bar_for(daily_peaks: Sequence[float]) -> float:
    """daily_peaks: the device's highest evidence on each earlier day that raised no incident."""
    if len(daily_peaks) < HABIT_DAYS:
        return BAR
    return float(np.clip(median(daily_peaks) + HABIT_MARGIN, BAR, BAR + MOST_LENIENCY))


def weigh(judge: Judge, heard: Receptions, last: int, among: Mask | None = None) -> Finding:
    """The group that is least like the owner, of those that end with the packet `last`."""
    allowed = (np.arange(len(heard.passed_over)) <= last) & (True if among is None else among)
    groups = list(_groups(heard, last, allowed))
    if not groups:
        return Finding(-np.inf, allowed & False)
    evidence = -judge.together(heard, [group.packets for group in groups]) - [group.allowance for group in groups]
    far = np.bincount(heard.packet, np.abs(heard.drift_ppm) > FAR_PPM, len(allowed)) > 0
    # A group may hold a few of the owner's packets and still be a stranger's on the whole.
    return Finding(float(evidence.max()), groups[int(evidence.argmax())].packets & ((heard.packet_scores() < 0) | far))


def allowance(picked: int, passed_over: int) -> float:
    crowd = CROWD_ALLOWANCE * np.log(max(1, passed_over / picked / 10))
    return FEW_ALLOWANCE / picked + PICKING_ALLOWANCE * passed_over / (picked + passed_over) + crowd


def _groups(heard: Receptions, last: int, allowed: Mask) -> Iterator[_Group]:
    """All the latest packets; those from another place; those far off the carrier; and those that score worst.

    Only the last way of picking looks at the hardware, so only it needs an allowance for the packets that it leaves.
    """
    scores, numbers = heard.packet_scores(), np.arange(len(allowed))
    ways = [(allowed, 0.0, False), (_from_elsewhere(heard, scores), 0.0, False), (scores < 0, 0.0, True)]
    for far, weight in _far_off(heard, allowed):
        ways.append((far, weight, False))
    for picks, weight, by_hardware in ways:
        sizes = {0}
        for window in WINDOWS if picks[last] else ():
            packets = picks & allowed & (numbers > last - window)
            if (size := int(packets.sum())) >= FEWEST_PACKETS and size not in sizes:
                sizes.add(size)
                first = int(packets.argmax())
                left = heard.passed_over[first + 1 : last + 1].sum() + by_hardware * (last + 1 - first - size)
                if weight or scores[packets].mean() < BAR:
                    yield _Group(packets, allowance(size, left) - weight + _by_schedule(heard, first, last, size))


def _by_schedule(heard: Receptions, first: int, last: int, size: int) -> float:
    """The further allowance for a group of that size and span, if the device has kept to a schedule until then."""
    gaps_s = np.diff(heard.times_s[:first]) / (1 + heard.passed_over[1:first])
    if len(gaps_s) < SCHEDULE_GAPS or not np.median(gaps_s) > gaps_s.mean() * REGULARITY:
        return 0.0
    sent = last - first + heard.passed_over[first + 1 : last + 1].sum()
    extra = sent - (heard.times_s[last] - heard.times_s[first]) / gaps_s.mean()
    return -EXTRA_WEIGHT if extra > size / 2 else ON_SCHEDULE_ALLOWANCE / size


def _from_elsewhere(heard: Receptions, scores: Floats) -> Mask:
    levels = np.full((len(scores), len(heard.contexts)), UNHEARD_DB)
    levels[heard.packet, heard.context] = heard.fingerprints.snr_db
    own = levels[scores > 0]
    if len(own) < FEWEST_PACKETS:
        return np.zeros(len(scores), bool)
    return np.abs(levels - np.median(own, axis=0)).max(1) > ELSEWHERE_DB


def _far_off(heard: Receptions, allowed: Mask) -> Iterator[tuple[Mask, float]]:
    """For each receiver apart, since one that has moved puts every packet far off, and the others put none."""
    for number in np.unique(heard.context[np.abs(heard.drift_ppm) > FAR_PPM]):
        here = (heard.context == number) & allowed[heard.packet]
        far, packets = np.abs(heard.drift_ppm[here]) > FAR_PPM, np.zeros(len(allowed), bool)
        packets[heard.packet[here][far]] = True
        leaps = np.sum(np.abs(np.diff(heard.drift_ppm[here])) > FAR_PPM / 2)
        yield packets, FAR_WEIGHT * (1 + (leaps > FEWEST_PACKETS))


def owner_is_heard(judge: Judge, heard: Receptions, others: Mask) -> bool:
    """Whether the owner has sent during the later half of the other radio's packets, or since."""
    since = np.arange(len(others)) > _middle(others)
    fits = since & ~others & (heard.packet_scores() > 0)
    if not fits.any():
        return False
    # By chance a few of the other radio's weak packets score well, and so does their mean.
    return bool(judge.together(heard, [fits])[0] > (PROBABLY_OWN if fits[since].mean() >= FAIR_SHARE else CLEARLY_OWN))


def owner_is_overdue(heard: Receptions, others: Mask) -> bool:
    """Whether the other radio has gone on past the time at which the owner would have sent."""
    times_s, scores = heard.times_s, heard.packet_scores()
    own = times_s[(np.arange(len(others)) < _middle(others)) & ~others & (scores > 0)]
    if not len(own):
        return True
    usual_s = float(np.median(np.diff(own))) if len(own) > 1 else 0.0
    return bool(times_s[others][-1] - own[-1] >= max(LEAST_ABSENCE_S, MISSED_INTERVALS * usual_s))


def _middle(packets: Mask) -> int:
    """The first of them may be the owner's own, which scored badly by chance."""
    numbers = np.flatnonzero(packets)
    return int(numbers[(len(numbers) - 1) // 2])
