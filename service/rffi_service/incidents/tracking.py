"""Add receptions to their devices' tracks, and review each track that has grown."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from rffi_inference.model import context_of
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.ranking import NOBODY
from rffi_matching.watch.receptions import score_against, template_of
from rffi_service.database import heard as kept
from rffi_service.database.incident_records import OTHER_RADIO
from rffi_service.database.incidents import live_incidents
from rffi_service.database.watch_tables import tracks
from rffi_service.incidents.intake import Heard
from rffi_service.incidents.receiver_changes import FleetWatch
from rffi_service.incidents.review import Review
from rffi_service.incidents.track import SPOILED, TRACK, Packet, Reception, Track
from rffi_service.state.recogniser import Recogniser

# A receiver that enrolled the device this strongly can usually judge it, so a frame that it cannot judge is unusual.
USUALLY_JUDGED_DB = 3.0


class Measured(NamedTuple):
    heard: Heard
    fingerprint: Fingerprints
    row: kept.Row  # for the table of kept bursts


def follow(connection: Connection, known: Recogniser, arrivals: Sequence[Measured]) -> None:
    """arrivals: of one protocol and of devices that exist, in order of arrival."""
    protocol, names = known.model.protocol, {one.heard.device_id or "" for one in arrivals}
    query = select(tracks.c.device_id, tracks.c.document).where(tracks.c.protocol == protocol)
    stored = dict(connection.execute(query.where(tracks.c.device_id.in_(names))).all())
    own = {name: _track(stored.get(name), known.model.checksum) for name in names}
    fleet, fresh, rows = FleetWatch(connection, known), defaultdict[str, set[int]](set), []
    for one, reception in zip(arrivals, _receptions(known, arrivals), strict=True):
        heard, name = one.heard, one.heard.device_id or ""
        labels = heard.address, heard.counter, heard.claimed, heard.refused, heard.passed_over
        if packet := own[name].add(Packet(reception.burst_id, heard.time_s, *labels, [reception])):
            fresh[name].add(packet.id)
            if reception.score is not None:
                rows.append(one.row)
                fleet.note_offset(name, own[name], packet, reception, one.fingerprint)
    kept.keep(connection, rows)
    live = defaultdict(list)
    for incident in live_incidents(connection, (*OTHER_RADIO, "revoked_active", "frames_unjudged"), names):
        if incident.protocol == protocol:
            live[incident.device_id].append(incident)
    for name, packets in fresh.items():
        Review(fleet, name, own[name], live[name]).run(packets)
    _store(connection, protocol, own, set(stored))
    fleet.finish()


def _track(document: str | None, checksum: str) -> Track:
    """Scores and fingerprints of one model say nothing under another."""
    track = TRACK.validate_json(document) if document else Track(checksum)
    return track if track.checksum == checksum else Track(checksum, marks=track.marks)


def _receptions(known: Recogniser, arrivals: Sequence[Measured]) -> Iterator[Reception]:
    gallery, records = known.gallery, [one.heard.burst.records()[0] for one in arrivals]
    contexts, scores = [context_of(one.heard.settings) for one in arrivals], dict[int, list[float]]()
    templates = [template_of(gallery, c, one.heard.device_id or "") for c, one in zip(contexts, arrivals, strict=True)]
    for context in set(contexts):
        here = [at for at, own in enumerate(contexts) if own == context and templates[at] != NOBODY]
        if here := [at for at in here if not records[at].fault]:
            prints = Fingerprints.join(arrivals[at].fingerprint for at in here)
            both = score_against(gallery.scorers[context], prints, [templates[at] for at in here])
            scores.update(zip(here, both.T.round(2).tolist(), strict=True))
    for at, ((heard, _, row), burst, context) in enumerate(zip(arrivals, records, contexts, strict=True)):
        score, drift_ppm = scores.get(at) or (0.0 if heard.refused and not burst.fault else None, 0.0)
        fault = None if score is not None else burst.fault or "not_comparable"
        if fault and fault not in SPOILED and not _usually_judged(known, heard):
            fault = None
        quality, size = (round(burst.snr_db, 2), round(burst.cfo_hz, 2)), len(heard.preamble or b"")
        yield Reception(row["burst_id"], *context, *quality, score, drift_ppm, fault, size * (score is not None))


def _usually_judged(known: Recogniser, heard: Heard) -> bool:
    member = known.members.get(heard.device_id or "")
    here = [one for one in (member.templates if member else ()) if one.context.receiver == heard.settings.receiver]
    return any(one.snr_db >= USUALLY_JUDGED_DB and not one.pending for one in here)


def _store(connection: Connection, protocol: str, own: dict[str, Track], stored: set[str]) -> None:
    pruned = [track.prune(time.time()) for track in own.values()]
    kept.change_bursts(connection, [burst for dropped, _ in pruned for burst in dropped], None)
    kept.change_bursts(connection, [burst for _, shed in pruned for burst in shed], {"samples": None, "frame": None})
    documents = {name: TRACK.dump_json(track).decode() for name, track in own.items()}
    if new := [
        {"device_id": n, "protocol": protocol, "document": text} for n, text in documents.items() if n not in stored
    ]:
        connection.execute(insert(tracks), new)
    if stored:
        change = update(tracks).where(tracks.c.device_id == bindparam("name"), tracks.c.protocol == protocol)
        connection.execute(change, [{"name": name, "document": documents[name]} for name in stored])
