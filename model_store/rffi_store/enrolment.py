"""From a body to the bursts that are stored for a device, and from stored bursts back to fingerprints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rffi_matching.admission import EnrolmentConflict, check_identity, check_one_transmitter
from rffi_matching.fingerprints import Fingerprints, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.grouping import STRAY, group_bursts
from rffi_radio.bursts import Bursts, fault_of
from rffi_radio.errors import RadioError
from rffi_radio.samples import Buffer, count_samples, decode
from rffi_radio.scanning import scan_body
from rffi_radio.settings import RadioSettings
from rffi_store.model import Model, context_of
from rffi_store.pipeline import find_bursts

__all__ = ["Enrolment", "EnrolmentConflict", "group_capture", "prepare_enrolment", "refingerprint"]


@dataclass(frozen=True)
class Enrolment:
    excerpts: list[bytes]  # each burst as it was received
    fingerprints: Fingerprints
    settings: RadioSettings
    skipped: dict[str, int]  # bursts left out, by reason


def _grouped(model: Model, bursts: Bursts, settings: RadioSettings) -> tuple[Fingerprints, Ints]:
    fingerprints, usable = model.fingerprint(bursts, settings), bursts.usable()
    groups = np.full(len(bursts), STRAY)
    groups[usable] = group_bursts(model.calibration.of(context_of(settings).setting), fingerprints[usable])
    return fingerprints, groups


def group_capture(model: Model, body: Buffer, settings: RadioSettings) -> tuple[Bursts, Ints]:
    """Return a capture's bursts and each one's transmitter, numbered as `prepare_enrolment` numbers them."""
    bursts = find_bursts(model, body, settings)
    return bursts, _grouped(model, bursts, settings)[1]


def prepare_enrolment(
    model: Model,
    gallery: Gallery,
    device_id: str,
    body: Buffer,
    settings: RadioSettings,
    *,
    force: bool = False,
    group: int | None = None,
) -> Enrolment:
    """Pick the bursts to enrol. Raises RadioError if there are none, and EnrolmentConflict if they are suspect.

    group: which transmitter to take from a capture that has several.
    force: the caller vouches for the bursts, so no conflict is raised; strays are still dropped.
    """
    pieces = [(piece.bursts, piece.excerpts()) for piece in scan_body(body, settings, model.front_end)]
    bursts = Bursts.join([found for found, _ in pieces])
    excerpts = [excerpt.data for _, cut in pieces for excerpt in cut]
    skipped: Counter[str] = Counter(filter(None, map(fault_of, bursts.table.tolist())))
    if settings.packet_samples:
        skipped["no_burst"] = count_samples(len(body), settings.datatype) // settings.packet_samples - len(bursts)
    usable = bursts.usable()
    if not usable.any():
        why = ", ".join(f"{count} {reason}" for reason, count in (+skipped).items())
        raise RadioError("body", f"holds no usable {settings.protocol} burst" + (f" ({why})" if why else ""))

    fingerprints, groups = _grouped(model, bursts, settings)
    if group is not None:
        if not 0 <= group <= groups.max():
            raise RadioError("group", f"there is no group {group}: the capture has {groups.max() + 1}")
        chosen = groups == group
    elif force:
        chosen = groups != STRAY if groups.max() != STRAY else usable
    else:
        check_one_transmitter(fingerprints[usable], groups[usable])
        chosen = groups != STRAY
    skipped["outlier"] = int(np.sum(usable & ~chosen & (groups == STRAY)))
    skipped["other_transmitter"] = int(np.sum(~chosen & (groups != STRAY)))
    if not force:
        check_identity(gallery, context_of(settings), device_id, fingerprints[chosen])
    kept = [excerpts[index] for index in np.flatnonzero(chosen)]
    return Enrolment(kept, fingerprints[chosen], settings.but(packet_samples=None), dict(+skipped))


def refingerprint(model: Model, excerpts: Sequence[bytes], settings: RadioSettings) -> Fingerprints:
    """Fingerprint stored bursts with another model, leaving out any that its front end does not find."""
    found = [model.front_end.analyse(decode(data, settings.datatype), settings).take(slice(1)) for data in excerpts]
    return model.fingerprint(Bursts.join([model.front_end.nothing(), *found]), settings)
