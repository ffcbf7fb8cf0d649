"""The sequential test for another radio on a device's address: a window-limited generalised likelihood ratio.

After each doubtful packet it asks whether some group of the latest packets, taken together, is a stranger's. It keeps
no running sum, so packets may arrive in any order. `python -m benchmarks.incidents.fit` shows the trade-off behind
BAR and the allowances.
"""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Floats, Ints
from rffi_matching.watch.receptions import Judge, Mask, Receptions
from rffi_matching.watch.schedule import beyond_schedule, off_schedule

FALSE_ALARMS_PER_DEVICE_DAY = 1e-3  # the rate that BAR is set for
BAR = 1.0
FEWEST_PACKETS = 3  # one or two odd packets are a collision or a glitch
WINDOWS = (3, 5, 8, 12, 20, 32, 48, 1000)  # packets
SOON_PACKETS = 9  # five of a spoofer's, and the owner's between them
DOUBTFUL_SHARE = 0.2  # of the device's usual score. A look-alike's packets may score over 0, but seldom over this
# A device's own packets look like a stranger's too, if only a few are taken, or if the worst are picked from many.
FEW_ALLOWANCE, PICKING_ALLOWANCE = 1.5, 0.8
# The worst of very many are worse still: this much for each factor of e beyond ten passed over for each one picked.
CROWD_ALLOWANCE = 0.3
# A fade or noise spoils the owner's own packets, and adds none. So packets beyond its schedule count against it, and
# a few that keep to it are given more doubt.
EXTRA_WEIGHT, ON_SCHEDULE_ALLOWANCE = 0.8, 1.5
# They count for more where the owner's own, at that time and as noisy, would score clearly: by half of what those
# would score over CLEAR_SCORE, within a limit.
CLEAR_SCORE, MOST_CONTRAST, LATEST_OWN = 8.0, 2.0, 8
ELSEWHERE_DB, UNHEARD_DB = 6.0, -6.0  # a link seldom moves by 6 dB, so such a packet may be from another place
# No weather moves a crystal this far. The offset then counts against the device, and double if it comes and goes.
FAR_PPM, FAR_WEIGHT = 4.0, 1.0
# A device that comes near the bar on most days has a higher one, within a limit that no slow attacker can push past.
HABIT_DAYS, HABIT_MARGIN, MOST_LENIENCY = 3, 0.8, 1.0


class Finding(NamedTuple):
    evidence: float  # for another radio, after the allowances; an incident opens above the bar
    packets: Mask  # those of the group that are the other radio's
    first: int  # of the group
    extra: bool  # it is beyond the owner's schedule


class _Group(NamedTuple):
    packets: Mask
    blamed: Mask
    allowance: float
    picked: float  # as for `Judge.together`
    extra: bool


def is_doubtful(score: float, drifts_ppm: Sequence[float]) -> bool:
    """Of one packet."""
    return score < 0 or any(abs(drift) > FAR_PPM for drift in drifts_ppm)


def doubtful_below(scores: Floats) -> float:
    """scores: of the address's latest packets."""
    return DOUBTFUL_SHARE * float(np.median(scores[scores > 0])) if (scores > 0).any() else 0.0


def worth_testing(doubted: Mask, times_s: Floats, passed_over: Ints) -> Mask:
    """[packet]: a doubted one, or one that is off schedule soon after that."""
    soon_after = np.convolve(np.r_[doubted, 0], np.ones(SOON_PACKETS))[: len(doubted)] > 0
    return doubted | (soon_after & off_schedule(times_s, passed_over))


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
        return Finding(-np.inf, allowed & False, last, False)
    scores, masks, picked = heard.packet_scores(), [one.packets for one in groups], [one.picked for one in groups]
    evidence = -judge.together(heard, masks, picked) - [group.allowance for group in groups]
    extra, fitting = [group.extra for group in groups], (scores > doubtful_below(scores))[:last]
    if any(extra) and len(own := np.flatnonzero(fitting)[-LATEST_OWN:]):
        prints = heard.fingerprints.copy()
        prints.values[:] = prints[np.isin(heard.packet, own)].mean().values
        as_owners = judge.together(heard._replace(fingerprints=prints), masks, picked)
        evidence += np.clip((as_owners - CLEAR_SCORE) / 2, 0, MOST_CONTRAST) * extra
    best = groups[int(evidence.argmax())]
    return Finding(float(evidence.max()), best.blamed, int(best.packets.argmax()), best.extra)


def far_packets(heard: Receptions) -> Mask:
    return np.bincount(heard.packet, np.abs(heard.drift_ppm) > FAR_PPM, len(heard.passed_over)) > 0


def allowance(picked: int, passed_over: int) -> float:
    crowd = CROWD_ALLOWANCE * np.log(max(1, passed_over / picked / 10))
    return FEW_ALLOWANCE / picked + PICKING_ALLOWANCE * passed_over / (picked + passed_over) + crowd


def _groups(heard: Receptions, last: int, allowed: Mask) -> Iterator[_Group]:
    """All the latest packets; those from another place; those off schedule; those far off the carrier; and the worst.

    Only the last way of picking looks at the hardware, so only it needs an allowance for the packets that it leaves.
    """
    scores, numbers = heard.packet_scores(), np.arange(len(allowed))
    off = off_schedule(heard.times_s, heard.passed_over)
    ways = [(picks, 0.0, False) for picks in (allowed, _from_elsewhere(heard, scores), off)]
    ways += [(scores < 0, 0.0, True), *((far, weight, False) for far, weight in _far_off(heard, allowed))]
    least, far, seen = doubtful_below(scores), far_packets(heard), set()
    for picks, weight, by_hardware in ways:
        for window in WINDOWS if picks[last] else ():
            packets = picks & allowed & (numbers > last - window)
            if (size := int(packets.sum())) < FEWEST_PACKETS or (packets.tobytes(), weight) in seen:
                continue
            seen.add((packets.tobytes(), weight))
            first = int(packets.argmax())
            beyond = beyond_schedule(heard, first, last)
            # Unless all of a group's packets are extra, it may hold some of the owner's: those that fall less than half
            # as far short as its worst.
            blamed = packets & (far | (scores < min(least, (least / DOUBTFUL_SHARE + scores[packets].min()) / 2)))
            if beyond and round(beyond, 1) >= size - 1 and not by_hardware:
                blamed = packets
            if blamed.sum() >= FEWEST_PACKETS:
                left = heard.passed_over[first + 1 : last + 1].sum() + by_hardware * (last + 1 - first - size)
                extra = beyond is not None and beyond > size / 2
                doubt = 0 if beyond is None else -EXTRA_WEIGHT if extra else ON_SCHEDULE_ALLOWANCE / size
                yield _Group(packets, blamed, allowance(size, left) + doubt - weight, left / (left + size), extra)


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
