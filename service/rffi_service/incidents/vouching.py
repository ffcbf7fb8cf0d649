"""Which of the bursts that bore a device's address may be enrolled as its radio, when several receivers heard them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress

import numpy as np

from rffi_inference.enrolment import Enrolment, EnrolmentConflict, check_identity
from rffi_inference.model import context_of
from rffi_inference.setting_pairs import load_pairs
from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints
from rffi_matching.templates import Template
from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_matching.watch.other_radio import FEWEST_PACKETS
from rffi_matching.watch.receptions import Mask, Receptions
from rffi_matching.watch.two_receivers import Comparer, Sender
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


def comparer_for(known: Recogniser, held: Mapping[str, Sequence[Kept]]) -> Comparer:
    """held: the bursts of devices that are being learned, which stand in for any templates that they have."""
    fleet = [one for one in known.gallery.templates if not one.retired]
    fleet += [_template(known, name, own) for name, bursts in held.items() for own in by_context(bursts).values()]
    return Comparer(known.model.calibration, load_pairs(known.model.front_end.spec), fleet)


def vouched(
    known: Recogniser, comparer: Comparer, device_id: str, bursts: Sequence[Kept], *, same_radio: bool, force: bool
) -> list[Kept]:
    """Those whose hardware shows that they are one radio's. With no earlier radio, the strongest context stands for it.

    A few others are left out, and so are weak reports of packets that a stronger receiver heard. If most of a context's
    are none of these, raise EnrolmentConflict: a spoofer may be within reach of that receiver alone.
    same_radio, force: as for `check_identity`.
    """

    def check(own: Sequence[Kept], same: bool = same_radio) -> None:
        enrolment = Enrolment([], _prints(own), own[0].settings, {})
        check_identity(known.model, known.gallery, device_id, enrolment, same_radio=same, force=force)

    def passes(own: Sequence[Kept], same: bool) -> bool:
        try:
            check(own, same)
        except EnrolmentConflict:
            return False
        return True

    def sender(own: Sequence[Kept]) -> Sender:
        if same_radio and passes(own, True):
            return "same"
        found = comparer.sender(radio, context_of(own[0].settings), _prints(own).mean())
        return "another" if found == "same" and not passes(own, False) else found

    contexts = strongest_first(bursts)
    first = _first_to_pass(contexts, check)
    radio, passed = _template(known, device_id, first), [first]
    for own in contexts:
        if own is first:
            continue
        shared = np.any([_same_packets(own, others) for others in passed], axis=0)
        for rows, harmless in ((shared, ["unclear"]), (~shared, [])):
            if not (part := list(compress(own, rows))):
                continue
            if (found := sender(part)) == "same":
                passed.append(part)
            elif found not in harmless and len(part) >= max(FEWEST_PACKETS, len(own) / 2):
                receiver = own[0].settings.receiver
                cause = f"{len(part)} packets that {receiver} heard may be a second radio's"
                raise EnrolmentConflict("several_transmitters", cause, receiver=receiver)
    return sorted((one for part in passed for one in part), key=lambda one: (one.captured, one.burst_id))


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


def _template(known: Recogniser, device_id: str, bursts: Sequence[Kept]) -> Template:
    """bursts: of one context."""
    return known.model.template(device_id, context_of(bursts[0].settings), [Dated(_prints(bursts), _times_s(bursts))])


def _prints(bursts: Sequence[Kept]) -> Fingerprints:
    return Fingerprints.join(one.fingerprint for one in bursts)


def _times_s(bursts: Sequence[Kept]) -> Floats:
    return np.array([one.captured for one in bursts])
