"""From a body to the bursts that are stored for a device, and from stored bursts back to fingerprints."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rffi_inference.model import Model, context_of
from rffi_inference.setting_pairs import load_pairs
from rffi_inference.wide_frames import wide_in_capture
from rffi_matching.enrolment import selection
from rffi_matching.enrolment.admission import EnrolmentConflict, check_not_anothers, check_not_refused, check_same_radio
from rffi_matching.enrolment.copies import CopyFinder
from rffi_matching.enrolment.likeness import Likeness
from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.grouping import SMALLEST_GROUP, STRAY, split_transmitters
from rffi_radio.bursts import MISREAD, Bursts
from rffi_radio.checks.errors import RadioError
from rffi_radio.files.times import Timeline
from rffi_radio.samples import Buffer, count_samples
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.scanning import scan_body

__all__ = [
    "Enrolment",
    "EnrolmentConflict",
    "StoredBurst",
    "check_identity",
    "copy_finder",
    "group_capture",
    "pick_bursts",
    "refingerprint",
]


class StoredBurst(NamedTuple):
    """All that is kept of a burst, and enough to run another model on it. It holds no sample of the payload."""

    samples: bytes  # of its preamble, as received
    frame: bytes | None  # the fit of the rest of its frame, if that was measured
    captured: float  # Unix time


@dataclass(frozen=True)
class Enrolment:
    bursts: list[StoredBurst]
    fingerprints: Fingerprints
    settings: RadioSettings
    skipped: dict[str, int]  # bursts left out, by reason
    groups: Ints | None = None  # each burst's transmitter, where force may have let in several

    def less_copies(self, rows: Ints) -> "Enrolment":
        """Leave out these bursts, which are stored already."""
        kept = np.setdiff1d(np.arange(len(self.bursts)), rows)
        return replace(
            self,
            bursts=[self.bursts[row] for row in kept],
            fingerprints=self.fingerprints[kept],
            skipped=dict(Counter(self.skipped) + Counter(duplicate=len(self.bursts) - len(kept))),
            groups=None if self.groups is None else self.groups[kept],
        )

    def dated(self) -> Dated:
        return Dated(self.fingerprints, _times_s(self.bursts))

    def transmitters(self) -> list[Fingerprints]:
        if self.groups is None:
            return [self.fingerprints]
        return [self.fingerprints[self.groups == group] for group in np.unique(self.groups)]


def copy_finder(model: Model, setting: str) -> CopyFinder:
    return CopyFinder(model.calibration.of(setting))


def group_capture(model: Model, bursts: Bursts, settings: RadioSettings) -> Ints:
    """Return the transmitter of each of a capture's bursts, numbered as `pick_bursts` numbers them.

    A transmitter whose bursts are all damaged cannot be enrolled, and is numbered after the others.
    """
    variation, fingerprints = model.calibration.of(context_of(settings).setting), model.fingerprint(bursts, settings)
    usable, groups = bursts.usable(), np.full(len(bursts), STRAY)
    groups[usable], _ = selection.group_capture(variation, fingerprints[usable])
    damaged = np.array([burst.fault == "damaged" for burst in bursts.records()], bool)
    if damaged.any():
        bands = np.full(len(bursts), STRAY)
        bands[usable | damaged], _ = split_transmitters(variation, fingerprints[usable | damaged])
        for band in np.setdiff1d(bands[damaged], bands[groups != STRAY]):
            if np.sum(own := bands == band) >= SMALLEST_GROUP:
                groups[own] = groups.max() + 1
    return groups


def pick_bursts(
    model: Model,
    body: Buffer,
    settings: RadioSettings,
    *,
    force: bool = False,
    group: int | None = None,
    timeline: Timeline | None = None,
) -> Enrolment:
    """Raises RadioError if the body has no burst to enrol, and EnrolmentConflict if it has several transmitters.

    group: which transmitter to take from a capture that has several.
    force: take them all; strays are still dropped.
    timeline: when the body was captured; by default it starts now.
    """
    pieces = [(piece.bursts, piece.excerpts()) for piece in scan_body(body, settings, model.front_end)]
    bursts = Bursts.join([found for found, _ in pieces])
    excerpts = [excerpt.data for _, cut in pieces for excerpt in cut]
    skipped: Counter[str] = Counter(burst.fault for burst in bursts.records() if burst.fault)
    if settings.packet_samples:
        skipped["no_burst"] = count_samples(len(body), settings.datatype) // settings.packet_samples - len(bursts)
    usable, damages = np.flatnonzero(bursts.usable()), [burst.damage for burst in bursts.records() if burst.damage]
    if not len(usable):
        kinds = {"damaged": f"damaged: {' or '.join(sorted(set(damages)))}"}
        why = ", ".join(f"{count} {kinds.get(reason, reason)}" for reason, count in (+skipped).items())
        raise RadioError("body", f"holds no usable {settings.protocol} burst" + (f" ({why})" if why else ""))
    if (misread := sum(damage in MISREAD for damage in damages)) > len(usable):  # the rest passed by chance
        raise RadioError("body", f"{misread} of its {len(bursts)} bursts are read with the wrong settings; inspect it")

    fingerprints, setting = model.fingerprint(bursts, settings)[usable], context_of(settings).setting
    try:
        rows, groups, dropped = selection.select_bursts(model.calibration.of(setting), fingerprints, force, group)
    except selection.NoSuchGroup as error:
        raise RadioError("group", str(error)) from None
    wide = wide_in_capture(model, setting, fingerprints[rows], bursts.maybe_wide[usable[rows]], groups)
    rows, groups, dropped["unsupported_frame"] = rows[~wide], groups[~wide], int(wide.sum())
    timeline, chosen = timeline or Timeline.starting(time.time(), settings.sample_rate), bursts.take(usable[rows])
    frames, times_s = model.front_end.stored_frames(chosen), map(timeline.of_burst, chosen.start_sample.tolist())
    kept = list(map(StoredBurst, (excerpts[row] for row in usable[rows]), frames, times_s))
    stored_as = settings.but(packet_samples=None)
    return Enrolment(kept, fingerprints[rows], stored_as, dict(skipped + Counter(dropped)), groups)


def check_identity(
    model: Model,
    gallery: Gallery,
    device_id: str,
    enrolment: Enrolment,
    *,
    same_radio: bool,
    force: bool = False,
    forced: Sequence[Fingerprints] = (),
) -> None:
    """Raise EnrolmentConflict if the bursts may be another radio's than they are said to be.

    same_radio: they must be from the radio that the device already has.
    force: the caller vouches that they are no other device's, which does not clear them of being a refused radio's.
    forced: the bursts of each of the device's earlier forced enrolments, in the same context.
    """
    likeness = Likeness(gallery, load_pairs(model.front_end.spec), context_of(enrolment.settings))
    check_not_refused(likeness, device_id, enrolment.transmitters(), forced)
    if not force:
        check_not_anothers(likeness, device_id, enrolment.fingerprints)
    if same_radio:
        check_same_radio(likeness, device_id, enrolment.fingerprints)


def refingerprint(model: Model, stored: Sequence[StoredBurst], settings: RadioSettings) -> Dated:
    """Fingerprint stored bursts with another model, leaving out any that its front end does not find."""
    bursts, found = model.front_end.restore([one.samples for one in stored], [one.frame for one in stored], settings)
    return Dated(model.fingerprint(bursts, settings), _times_s(stored)[found])


def _times_s(bursts: Sequence[StoredBurst]) -> Floats:
    return np.array([burst.captured for burst in bursts], np.float64)
