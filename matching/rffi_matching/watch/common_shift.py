"""A change that a receiver or the weather makes to every device at once, and so to none in particular."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.scorer import Scorer
from rffi_matching.templates import Context
from rffi_matching.watch.receptions import Judge, Receptions, score_against

FEWEST_PEERS, ENOUGH_PEERS, MOST_PEERS = 2, 6, 24
LEAST_GAIN = 0.5  # in the peers' median score; removing a shift that is only noise gains nothing
# A large change does not add the same to every device, so a little may be left: far less than a stranger shows.
LOWEST_LEFT, SHARE_LEFT = -1.25, 0.5
LEAST_PPM, TIGHTNESS = 1.0, 3.0  # a common offset is this large, and this many times its spread over devices


class Shift(NamedTuple):
    values: Floats  # [value]
    ppm: float
    allowance: float  # for what removing it leaves unexplained: twice what the peers still fall short by
    harmful: bool  # most devices fail while it is left in, so an operator should hear of it


def peers_needed(scorer: Scorer) -> int:
    """A few of a large fleet may all be spoofed or replaced, and fit one another by chance."""
    return int(np.clip(scorer.active_here // 2, FEWEST_PEERS, ENOUGH_PEERS))


def common_shift(scorer: Scorer, means: Fingerprints, templates: Ints, *, known_changed: bool) -> Shift | None:
    """means: what some other devices have sent lately, a row each. templates: their places in the scorer.

    A shift counts only if those devices fit their own templates again once it is removed. So spoofing many addresses
    at once is not mistaken for one: the other radios would fit no better. Only where the receiver is known to have
    changed is it enough that most of them fail.
    """
    strongest = np.argsort(-means.snr_db)[: np.clip(len(means) // 2, FEWEST_PEERS + 1, MOST_PEERS)]
    means, templates = means[strongest], templates[strongest]
    enrolled = scorer.means[templates]
    known = np.isfinite(means.errors) & np.isfinite(enrolled.errors)
    changes = np.ma.array(means.values - enrolled.values, mask=~known)
    hardware, drift_ppm = score_against(scorer, means, templates)
    moved_back = means.copy()
    for row in range(len(means)):  # each is moved by what the others show, or it would always fit better
        moved_back.values[row] -= _median(changes[np.arange(len(means)) != row]) * known[row]
    better = score_against(scorer, moved_back, templates)[0]
    left, before = float(np.median(better)), float(np.median(hardware))
    in_hardware = left > max(LOWEST_LEFT, min(0.0, before * SHARE_LEFT)) and np.median(better - hardware) > LEAST_GAIN
    in_hardware = in_hardware or (known_changed and before < 0)
    ppm = float(np.median(drift_ppm))
    in_offset = abs(ppm) > max(LEAST_PPM, TIGHTNESS * np.median(np.abs(drift_ppm - ppm)))
    if not (in_hardware or in_offset):
        return None
    return Shift(
        _median(changes) * in_hardware, ppm * in_offset, max(0.0, -2 * left) * in_hardware, in_offset or before < 0
    )


def _median(changes: Floats) -> Floats:
    return np.ma.median(changes, axis=0).filled(0)


def without_shifts(judge: Judge, heard: Receptions, shifts: Mapping[Context, Shift], first: int) -> Receptions:
    """As they would have been heard, from the packet `first` on, had the fleet not moved."""
    prints = heard.fingerprints.copy()
    for number, context in enumerate(heard.contexts):
        if shift := shifts.get(context):
            rows = (heard.context == number) & (heard.packet >= first)
            carrier_hz = judge.gallery.calibration.of(context.setting).carrier_hz
            prints.values[rows] -= shift.values * np.isfinite(prints.errors[rows])
            prints.cfo_hz[rows] -= shift.ppm * prints.hertz_per_ppm(carrier_hz)[rows]
    return judge.again(heard._replace(fingerprints=prints))
