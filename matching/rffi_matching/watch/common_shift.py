"""A change that a receiver or the weather makes to every device at once, and so to none in particular.

Spoofers on many addresses make many devices fail at once too. So a change counts only on a sign that the radios are
still the same ones, and never from devices whose owners are still recognised now and then.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.scorer import Scorer
from rffi_matching.templates import Context
from rffi_matching.watch.receptions import Judge, Receptions, score_against

FEWEST_PEERS, ENOUGH_PEERS, MOST_PEERS = 2, 6, 24
LEAST_GAIN = 0.5  # in the peers' median score; removing a shift that is only noise gains nothing
LEAST_PPM, TIGHTNESS = 1.0, 3.0  # a common offset is this large, and this many times its spread over devices
# A peer's owner is taken to be unheard if this share of its bursts fail, and none scores this much.
FAILING_SHARE, RECOGNISED = 0.8, 2.5
HARMFUL_SHARE, HOPELESS_SHARE = 0.25, 0.1  # of the peers, that fail before the shift is removed and after
# Standard deviations by which the peers' correlation with their templates exceeds chance; and how many times the
# fleet's variance they scatter by. On simulated radios, one set of spoofers in a hundred reaches 2.7, or 8.
SAME_PATTERN, SCATTERED = 3.5, 10.0


class Shift(NamedTuple):
    values: Floats  # [value]
    ppm: float
    harmful: bool  # many devices fail while it is left in, so an operator should hear of it
    blinding: bool  # some fail even without it, so this receiver can judge nobody


def peers_needed(scorer: Scorer) -> int:
    """A few of a large fleet may all be spoofed or replaced, and fit one another by chance."""
    return int(np.clip(scorer.active_here // 2, FEWEST_PEERS, ENOUGH_PEERS))


def common_shift(scorer: Scorer, bursts: Fingerprints, senders: Ints, *, known_changed: bool) -> Shift | None:
    """bursts: what other devices have sent lately. senders: their templates' places in the scorer, in rising order.

    known_changed: the receiver has been shown to spoil their fingerprints, and nobody has resolved that.
    """
    templates, firsts, counts = np.unique(senders, return_index=True, return_counts=True)
    means, scores = bursts.means(senders), score_against(scorer, bursts, senders)[0]
    failing = np.add.reduceat(scores < 0, firsts, dtype=int) >= FAILING_SHARE * counts
    failing &= np.maximum.reduceat(scores, firsts) < RECOGNISED
    most_are_heard = len(means) >= min(scorer.active_here // 2, MOST_PEERS)
    strongest = np.argsort(-means.snr_db)[: np.clip(len(means) // 2, FEWEST_PEERS + 1, MOST_PEERS)]
    means, failing, templates = means[strongest], failing[strongest], templates[strongest]
    enrolled = scorer.means[templates]
    known = np.isfinite(means.errors) & np.isfinite(enrolled.errors)
    changes, moved_back = np.where(known, means.values - enrolled.values, np.nan), means.copy()
    for row in range(len(means)):  # each is moved by what the others show, or it would always fit better
        moved_back.values[row] -= _median(np.delete(changes, row, axis=0)) * known[row]
    (before, drift_ppm), after = (score_against(scorer, one, templates) for one in (means, moved_back))
    in_hardware = bool(np.median(after[0]) > 0 and np.median(after[0] - before) > LEAST_GAIN)
    ppm = float(np.median(drift_ppm))
    in_offset = bool(abs(ppm) > max(LEAST_PPM, TIGHTNESS * np.median(np.abs(drift_ppm - ppm))))

    lost, harmful, gross = failing & (before < 0), False, False
    if lost.sum() >= max(FEWEST_PEERS, HARMFUL_SHARE * len(lost)):
        alike = (known_changed and lost.mean() > 0.5) or _is_distorted(scorer, changes[lost], enrolled.values[lost])
        gross = bool(most_are_heard and alike)
        # Of two, both must fit again, since one may do so by chance.
        harmful = gross or bool(np.quantile(after[0][lost], 0.5, method="lower") > 0)
    if not (in_hardware or in_offset or harmful):
        return None
    blinding = gross and bool(np.mean(after[0] < 0) > HOPELESS_SHARE)
    return Shift(_median(changes) * (in_hardware or harmful), ppm * in_offset, harmful or in_offset, blinding)


def _median(changes: Floats) -> Floats:
    """[value]: of those that are numbers, or 0."""
    ordered, counts = np.sort(changes, axis=0), np.isfinite(changes).sum(0)
    return np.nan_to_num(np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), 0).mean(0))


def _is_distorted(scorer: Scorer, changes: Floats, enrolled: Floats) -> bool:
    """Whether they still differ from one another as their templates do, or lie further apart than any radios do."""
    if len(changes) <= FEWEST_PEERS:  # two radios differ in few ways, so any other two may differ alike
        return False
    space = scorer.space
    known = slice(None if np.isfinite(changes).all() else len(space.preamble.axes))
    whiten = np.linalg.inv(np.linalg.cholesky((space.device + space.day + space.packet)[known, known])).T
    both = (space.project(values)[:, known] @ whiten for values in (enrolled + np.nan_to_num(changes), enrolled))
    now, then = (points - points.mean(0) for points in both)
    freedom, correlation = now[1:].size, np.sum(now * then) / (np.linalg.norm(now) * np.linalg.norm(then) + 1e-9)
    scattered = np.sum(now**2) > SCATTERED * freedom
    return bool(scattered or correlation > np.tanh(SAME_PATTERN / np.sqrt(freedom)))  # Fisher's z


def without_shifts(judge: Judge, heard: Receptions, shifts: Mapping[Context, Shift], first: int) -> Receptions:
    """As they would have been heard, from the packet `first` on, had the fleet not moved."""
    prints, kept = heard.fingerprints.copy(), np.ones(len(heard.packet), bool)
    for number, context in enumerate(heard.contexts):
        if shift := shifts.get(context):
            rows = (heard.context == number) & (heard.packet >= first)
            carrier_hz = judge.gallery.calibration.of(context.setting).carrier_hz
            prints.values[rows] -= shift.values * np.isfinite(prints.errors[rows])
            prints.cfo_hz[rows] -= shift.ppm * prints.hertz_per_ppm(carrier_hz)[rows]
            kept[rows] = not shift.blinding
    return judge.again(
        heard._replace(packet=heard.packet[kept], context=heard.context[kept], fingerprints=prints[kept])
    )
