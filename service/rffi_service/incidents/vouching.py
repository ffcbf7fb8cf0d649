"""Which of the bursts that bore a device's address may be enrolled as its radio, when several receivers heard them."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from rffi_inference.enrolment import Enrolment, EnrolmentConflict, check_identity
from rffi_inference.model import context_of
from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.templates import build_template
from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_matching.watch.other_radio import FEWEST_PACKETS
from rffi_matching.watch.receptions import Mask, Receptions
from rffi_service.database.heard import Kept, by_context
from rffi_service.state.recogniser import Recogniser


def strongest_first(bursts: Sequence[Kept]) -> list[list[Kept]]:
    """The bursts of each context."""
    return sorted(by_context(bursts).values(), key=lambda own: -sum(1 / one.fingerprint.noise_power[0] for one in own))


def unscored(bursts: Sequence[Kept]) -> Receptions:
    """bursts: in order of capture."""
    contexts = [context_of(one.settings) for one in bursts]
    known, packets, start_s, reported = sorted(set(contexts)), [], -np.inf, set[str]()
    for one in bursts:
        if new := one.captured - start_s > SAME_PACKET_S or one.settings.receiver in reported:
            start_s, reported = one.captured, set()
        reported.add(one.settings.receiver)
        packets.append(new)
    packet, zeros = np.cumsum(packets) - 1, np.zeros(len(bursts))
    places, times_s = np.array([known.index(one) for one in contexts]), _times_s(bursts)[packets]
    return Receptions(packet, places, known, _prints(bursts), zeros, zeros, np.zeros(len(times_s), int), times_s)


def vouched(known: Recogniser, device_id: str, bursts: Sequence[Kept], *, same_radio: bool, force: bool) -> list[Kept]:
    """Those that pass the identity check, or are of the same packets as some that do.

    A few others are left out. If most of a context's are neither, raise EnrolmentConflict: a spoofer may be within
    reach of that receiver alone. With no earlier radio to compare them with, the strongest context stands for one.
    same_radio, force: as for `check_identity`.
    """

    def check(own: Sequence[Kept], gallery: Gallery = known.gallery, same: bool = same_radio) -> None:
        enrolment = Enrolment([], _prints(own), own[0].settings, {})
        check_identity(known.model, gallery, device_id, enrolment, same_radio=same, force=force)

    contexts = strongest_first(bursts)
    first = _first_to_pass(contexts, check)
    passed, kept, radio = [first], list(first), None
    for own in contexts:
        if own is first:
            continue
        shared = np.any([_same_packets(own, others) for others in passed], axis=0)
        kept += compress(own, shared)
        if not (rest := list(compress(own, ~shared))):
            continue
        try:
            check(rest)
            if not same_radio:
                radio = radio or _gallery_of(known, device_id, first)
                check(rest, radio, True)
        except EnrolmentConflict:
            if len(rest) >= max(FEWEST_PACKETS, len(own) / 2):
                receiver = own[0].settings.receiver
                cause = f"{len(rest)} packets that {receiver} heard may be a second radio's"
                raise EnrolmentConflict("several_transmitters", cause, receiver=receiver) from None
        else:
            passed.append(rest)
            kept += rest
    return sorted(kept, key=lambda one: (one.captured, one.burst_id))


def _first_to_pass(contexts: Sequence[list[Kept]], check: Callable[[Sequence[Kept]], None]) -> list[Kept]:
    """A new SDR may hear the device best and yet not recognise it. A match with another radio is never passed over."""
    conflicts = []
    for own in contexts:
        try:
            check(own)
            return own
        except EnrolmentConflict as conflict:
            conflicts.append(conflict)
            if conflict.kind == "matches_another_device":
                break
    raise conflicts[0]


def _same_packets(own: Sequence[Kept], others: Sequence[Kept]) -> Mask:
    """[own]. Where packets come thick and fast, any two senders' coincide, so only a lone pair counts."""
    times_s = _times_s(own)

    def near(bursts: Sequence[Kept]) -> Ints:
        theirs_s = _times_s(bursts)
        return np.searchsorted(theirs_s, times_s + SAME_PACKET_S) - np.searchsorted(theirs_s, times_s - SAME_PACKET_S)

    lone: Mask = (near(own) == 1) & (near(others) == 1)
    return lone & (own[0].settings.receiver != others[0].settings.receiver)


def _gallery_of(known: Recogniser, device_id: str, bursts: Sequence[Kept]) -> Gallery:
    calibration, context = known.model.calibration, context_of(bursts[0].settings)
    dated, size = Dated(_prints(bursts), _times_s(bursts)), calibration.of(context.setting).preamble_size
    return Gallery(calibration, [build_template(device_id, context, [dated], size)])


def _prints(bursts: Sequence[Kept]) -> Fingerprints:
    return Fingerprints.join(one.fingerprint for one in bursts)


def _times_s(bursts: Sequence[Kept]) -> Floats:
    return np.array([one.captured for one in bursts])
