"""The devices that can be matched in one context, with the tables that score them."""

from collections.abc import Sequence

import numpy as np

from rffi_matching.calibration import Variation
from rffi_matching.fingerprints import CARRIER_HZ, CFO_HZ, SHAPE_FROM, Fingerprints, Floats, offsets_at
from rffi_matching.offsets import oscillator_kinds
from rffi_matching.scoring import NOBODY, WEIGHTS, Tables, rank, shape_score
from rffi_matching.space import fit_space
from rffi_matching.templates import Template

CALIBRATING_DEVICES = 3  # enrolled on two receivers, to carry the rest from one to the other

Member = tuple[Template, Fingerprints]  # and its anchors, as this receiver would hear them


def _carried_over(here: dict[str, Template], elsewhere: Sequence[Template], carrier_hz: float) -> list[Member]:
    """Another receiver's other devices, moved by the mean difference that the shared devices show."""
    shared = [(here[far.device_id], far) for far in elsewhere if far.device_id in here and not far.pending]
    pairs = np.array([(near.anchors[0], far.anchors[0]) for near, far in shared if not near.pending])
    if len(pairs) < CALIBRATING_DEVICES:
        return []
    shape_shift = (pairs[:, 0] - pairs[:, 1])[:, SHAPE_FROM:].mean(0)
    shift_hz = np.median(offsets_at(pairs[:, 0], carrier_hz) - offsets_at(pairs[:, 1], carrier_hz))
    members = []
    for template in elsewhere:
        if template.device_id not in here:
            anchors = template.anchors.copy()
            anchors[:, SHAPE_FROM:] += shape_shift
            anchors[:, CFO_HZ] += shift_hz * (anchors[0, CARRIER_HZ] / carrier_hz or 1)
            members.append((template, anchors))
    return members


class Roster:
    def __init__(
        self, variation: Variation, own: Sequence[Template], others: Sequence[Sequence[Template]], drift_ppm: float
    ) -> None:
        """own: the templates enrolled in this context. others: those of each other receiver under its setting."""
        here = {template.device_id: template for template in own}
        members = {name: (template, template.anchors) for name, template in here.items()}
        for elsewhere in others:
            for member in _carried_over(here, elsewhere, variation.carrier_hz):
                members.setdefault(member[0].device_id, member)
        self.enrolled_here = len(own)
        self.names = sorted(members)
        self.index = {name: index for index, name in enumerate(self.names)}
        self.templates = [members[name][0] for name in self.names]

        counts = np.array([len(template.anchors) for template in self.templates])
        anchors = np.concatenate([members[name][1] for name in self.names])
        owners = np.repeat(np.arange(len(counts)), counts)
        means = anchors[np.cumsum(counts) - counts]
        self.space = space = fit_space(variation, own, means)
        carriers = np.where(anchors[:, CARRIER_HZ] > 0, anchors[:, CARRIER_HZ], variation.carrier_hz)
        spread_ppm = np.array([template.cfo_spread_hz for template in self.templates])[owners] / carriers * 1e6
        own_variance = np.maximum(spread_ppm**2 - variation.offset_packet_ppm2, 0)
        self.tables = Tables(
            reduction=np.ascontiguousarray(space.reduction.T),
            rotations=np.ascontiguousarray(space.rotations.transpose(0, 2, 1)),
            precisions=1 / space.variances,
            log_weights=np.log(WEIGHTS) - np.log(space.variances).sum(2) / 2,
            rows=space.reduce(anchors) @ space.rotations,
            oscillators=np.column_stack([anchors[:, [CFO_HZ, CARRIER_HZ]], own_variance, -np.log(counts[owners]) / 2]),
            owners=owners,
            kinds=oscillator_kinds(offsets_at(means, variation.carrier_hz) / variation.carrier_hz * 1e6),
            offsets=np.array(
                [variation.carrier_hz, variation.offset_packet_ppm2, variation.offset_noise_ppm2, drift_ppm]
            ),
        )
        typical = np.ones(space.reduction.shape[1])
        # [snr]: what a device's own burst usually scores by its shape.
        self.usual_scores = [shape_score(typical, *level) for level in zip(*self.tables[2:4], strict=True)]

    def rank(self, fingerprints: Fingerprints, claim: int = NOBODY, left_out: int = NOBODY) -> Floats:
        """Return [burst, place, column]: see `scoring`."""
        return rank(fingerprints, claim, left_out, *self.tables)
