"""Carry templates from one receiver to another, by the devices that are enrolled on both."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rffi_matching.calibration import Variation
from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.plda.covariances import noise_correlation, scaled
from rffi_matching.plda.fleet import FURTHEST
from rffi_matching.templates import Template

CALIBRATING_DEVICES = 3  # the fewest whose median is not moved by one odd device


class Member(NamedTuple):
    """A template, as one receiver would have heard it."""

    template: Template
    mean: Fingerprints
    sessions: Floats
    day_share: tuple[float, float]  # how much of a day's covariance is left in its mean: of the preamble, and the frame
    carried: bool


def members_of(own: Sequence[Template], others: Iterable[Sequence[Template]], variation: Variation) -> list[Member]:
    """Each device once, in order of id, and then the retired radios.

    own: the templates enrolled on this receiver. others: those of each other receiver under the same setting.
    """
    here = {template.device_id: template for template in own if not template.retired}
    heard = [Member(template, template.mean, template.sessions, _day_share(template), False) for template in own]
    for elsewhere in others:
        heard += _carried_over(here, elsewhere, variation)
    best_first = sorted(heard, key=lambda member: member.template.pending)
    current = {member.template.device_id: member for member in reversed(best_first) if not member.template.retired}
    return [current[name] for name in sorted(current)] + [member for member in heard if member.template.retired]


def _day_share(template: Template, more: float = 0.0) -> tuple[float, float]:
    return 1 / template.even_days + more, 1 / template.even_frame_days + more


def _carried_over(here: dict[str, Template], elsewhere: Sequence[Template], variation: Variation) -> list[Member]:
    """Another receiver's other devices, moved by the mean difference that the shared devices show."""
    pairs = [
        (ours, theirs)
        for theirs in elsewhere
        if (ours := here.get(theirs.device_id)) and not (ours.pending or theirs.pending or theirs.retired)
    ]
    if len(pairs) < CALIBRATING_DEVICES:
        return []
    near, far = (Fingerprints.join(template.mean for template in side) for side in zip(*pairs, strict=True))
    differences = Fingerprints.of(near.values - far.values, np.hypot(near.errors, far.errors), 0, 0, 0)
    agreeing, carrier_hz = _agreeing(differences, variation), variation.carrier_hz
    pairs, differences = [pairs[at] for at in agreeing], differences[agreeing].mean()
    shift_hz = np.median(near.offsets_at(carrier_hz) - far.offsets_at(carrier_hz))
    # The shared devices' own days are in the shift too.
    in_shift = sum(1 / template.even_days for pair in pairs for template in pair) / len(pairs) ** 2
    members = []
    for template in elsewhere:
        if template.retired or template.device_id not in here or here[template.device_id].pending:
            mean = template.mean.copy()
            mean.values[:] += differences.values
            mean.errors[:] = np.hypot(mean.errors, differences.errors)
            mean.cfo_hz[:] += shift_hz * (mean.carrier_hz[0] / carrier_hz or 1)
            sessions = template.sessions + differences.values
            members.append(Member(template, mean, sessions, _day_share(template, in_shift), True))
    return members


def _agreeing(differences: Fingerprints, variation: Variation) -> Ints:
    """Leave out a pair that is far from the others: it may be of two radios, and would move every template."""
    own = variation.parts[0]
    noise = scaled(noise_correlation(variation)[own, own], np.median(differences.errors[:, own], axis=0))
    white = np.linalg.solve(np.linalg.cholesky(2 * variation.day[own, own] + noise), differences.values[:, own].T)
    distances = np.linalg.norm(white - np.median(white, axis=1, keepdims=True), axis=0)
    return np.flatnonzero(distances <= FURTHEST * np.median(distances))
