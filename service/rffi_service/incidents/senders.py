"""Who sent a refused burst, or an incident's packets. A device is named only on evidence that would identify it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import log

from sqlalchemy import Connection

from rffi_inference.model import context_of
from rffi_matching.decisions import AGAINST, MARGIN, Candidate
from rffi_matching.fingerprints import Fingerprints
from rffi_service.database.event_search import Event, Sender
from rffi_service.database.heard import read_kept
from rffi_service.database.incident_records import OTHER_RADIO, Incident
from rffi_service.database.watch_tables import heard
from rffi_service.state.recogniser import Recogniser


def sender_of_event(recognisers: Mapping[str, Recogniser], event: Event) -> Sender | None:
    """From a rejection's own scores, and the gallery's present size."""
    verdict, device_id = event.verdict, event.device_id
    if verdict is None or verdict["decision"] != "reject":
        return None
    if verdict["reason"] == "unknown_transmitter":
        return Sender(kind="stranger")
    known, candidates = recognisers[event.details["protocol"]], verdict["candidates"]
    own = next((one["score"] for one in candidates if one["device_id"] == device_id), None)
    if own is None or "evidence" not in verdict:
        return _best_of(known, candidates, device_id)
    hardware, member = verdict["evidence"]["hardware"], known.members.get(device_id or "")
    other = _best_of(known, candidates, device_id)
    # A device in good standing is refused as `revoked` only for the radio that it had before.
    replaced = member and member.retired and not member.revoked
    if verdict["reason"] == "revoked" and (replaced or (hardware > 0 and other.kind != "enrolled")):
        return Sender(kind="refused_radio", device_id=device_id)
    if other.kind != "enrolled" and (hardware > 0 or min(own, hardware) > AGAINST):
        return Sender(kind="near_miss", device_id=device_id)
    return other


def _best_of(known: Recogniser, candidates: Sequence[Candidate], claimed: str | None) -> Sender:
    devices, scores = max(1, len(known.members)), [one["score"] for one in candidates]
    if not candidates or candidates[0]["device_id"] == claimed or scores[0] <= log(devices):
        return Sender(kind="stranger")  # the best of so many reaches about that score by chance
    # By Markov's inequality, at most the chosen share of strangers score this much as any device.
    bar = log(devices / known.stranger_accept_rate)
    if scores[0] >= max([bar, *(score + MARGIN for score in scores[1:])]):
        return Sender(kind="enrolled", device_id=candidates[0]["device_id"])
    return Sender(kind="unclear")


def sender_of_incident(connection: Connection, recognisers: Mapping[str, Recogniser], incident: Incident) -> Sender:
    """Identify its stored bursts with no claim. Most of those that are strong enough to judge must agree."""
    if incident.kind == "revoked_active":
        return Sender(kind="refused_radio", device_id=incident.device_id)
    if incident.kind not in OTHER_RADIO:
        return Sender(kind="unclear")
    known, by_context = recognisers[incident.protocol or ""], defaultdict(list)
    for one in read_kept(connection, known.model, heard.c.incident_id == incident.id):
        by_context[context_of(one.settings)].append(one.fingerprint)
    votes = Counter[Sender]()
    for context, prints in by_context.items():
        for match in known.gallery.match(context, Fingerprints.join(prints)):
            if match.reason == "unknown_transmitter":
                votes[Sender(kind="stranger")] += 1
            elif match.reason in (None, "revoked") and match.candidates[0]["device_id"] != incident.device_id:
                votes[Sender(kind="enrolled", device_id=match.candidates[0]["device_id"])] += 1
            elif match.reason not in ("low_snr", "not_comparable"):
                votes[Sender(kind="unclear")] += 1
    return next((sender for sender, count in votes.items() if count > votes.total() / 2), Sender(kind="unclear"))
