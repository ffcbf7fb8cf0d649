"""Changes that every device shows at once. They are the receiver's or the weather's, and are held against no device."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, select, update

from rffi_inference.model import context_of
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.ranking import NOBODY
from rffi_matching.templates import Context
from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_matching.watch.common_shift import Shift, common_shift, peers_needed, without_shifts
from rffi_matching.watch.other_radio import BAR, FAR_PPM, Finding, weigh
from rffi_matching.watch.receiver_steps import LEAST_UNFAMILIAR_PPM, Step, Steps, fingerprints_stepped
from rffi_matching.watch.receptions import Judge, Mask, Receptions, template_of
from rffi_service.database.enrolments import parse_settings
from rffi_service.database.heard import from_bytes
from rffi_service.database.incident_records import OTHER_RADIO, Incident
from rffi_service.database.incidents import live_incidents, new_incident, read_incidents, resolve, save_incident
from rffi_service.database.watch_tables import heard, incidents, receiver_presence, tracks
from rffi_service.incidents.track import TRACK, Mark, Packet, Reception, Track
from rffi_service.incidents.window import Window
from rffi_service.state.recogniser import Recogniser

MARK_S = 600.0  # a busy device gives a step this often, so that it does not drown the others'
SAME_CHANGE_S = 86400.0  # signs of a change that are this close together are of one change
AFTERWARDS_S, MOST_PEER_BURSTS, MOST_STEP_BURSTS = 3600.0, 200, 600
MOST_REEXAMINED = 4  # the newest incidents, in one transaction; all of them would cost the square of the fleet
MOVED, BLINDED = "every fingerprint moved alike", "the fingerprints are too distorted to judge"

_STEPS = TypeAdapter(Steps)


class FleetWatch:
    """Lasts for one transaction."""

    def __init__(self, connection: Connection, known: Recogniser) -> None:
        self.connection, self.known = connection, known
        self._steps: dict[str, Steps] = {}
        self._slight: dict[Context, float] = {}  # when each last showed a slight step
        self._shifted = False

    def note_offset(self, device_id: str, track: Track, packet: Packet, one: Reception, print_: Fingerprints) -> None:
        ppm = float(print_.offsets_ppm(self.known.model.calibration.of(one.setting).carrier_hz)[0])
        before = track.marks.get(one.receiver) or Mark(0.0, ppm - one.drift_ppm, 0.0, 0.0)
        step_ppm, waited_s = round(ppm - before.ppm, 4), packet.time_s - before.time_s
        if waited_s < 0 or (waited_s < MARK_S and abs(step_ppm) < LEAST_UNFAMILIAR_PPM):
            return
        mark = track.marks[one.receiver] = Mark(packet.time_s, round(ppm, 4), step_ppm, before.time_s)
        together = {
            name: other.step_ppm
            for name, other in track.marks.items()
            if max(abs(other.time_s - mark.time_s), abs(other.earlier_s - mark.earlier_s)) < SAME_PACKET_S
        }
        for name, own in together.items():
            apart = min((own - theirs for other, theirs in together.items() if other != name), key=abs, default=None)
            jump = self._steps_of(name).add(device_id, packet.time_s, Step(own, apart))
            if jump and jump.slight:
                self._slight[Context(name, one.setting)] = packet.time_s
            elif jump:
                self._report(name, packet.time_s, packet.time_s, f"every carrier offset stepped by {jump.ppm:+.2f} ppm")

    def _steps_of(self, receiver: str) -> Steps:
        if receiver not in self._steps:
            stored = self.connection.scalar(select(receiver_presence.c.steps).filter_by(receiver=receiver))
            self._steps[receiver] = _STEPS.validate_json(stored) if stored else Steps()
        return self._steps[receiver]

    def allowing_for_the_fleet(self, judge: Judge, window: Window, finding: Finding, last: int, among: Mask) -> Finding:
        """Weigh the packets again, less whatever the other devices' packets of that time also show."""
        first = finding.first
        span_s = window.packets[first].time_s, window.packets[last].time_s
        if not (shifts := self._shifts(judge.device_id, window, *span_s, finding.extra)):
            return finding
        since = among & (np.arange(len(among)) >= first)
        again = weigh(judge, without_shifts(judge, window.receptions, shifts, first), last, since)
        return again._replace(evidence=min(again.evidence, finding.evidence))

    def without_far_offsets(self, device_id: str, window: Window, first_s: float) -> Receptions:
        """With no drift from a receiver that has moved every device's offset since then."""
        receptions, last_s = window.receptions, window.packets[-1].time_s
        drift_ppm = receptions.drift_ppm.copy()
        for number in np.unique(receptions.context[np.abs(drift_ppm) > FAR_PPM]):
            shift = self._shift(receptions.contexts[number], device_id, min(first_s, last_s - AFTERWARDS_S), last_s)
            if shift and shift.ppm:
                drift_ppm[receptions.context == number] = 0
        return receptions._replace(drift_ppm=drift_ppm)

    def _shifts(
        self, device_id: str, window: Window, first_s: float, last_s: float, extra: bool
    ) -> dict[Context, Shift]:
        """extra: the packets are beyond the device's schedule."""
        own = window.receptions.contexts
        shifts = {context: self._shift(context, device_id, first_s, last_s) for context in own}
        if not any(shifts.values()):
            return {}
        settings, self._shifted = {context.setting for context in own}, True
        for context in self.known.gallery.scorers:
            if context.setting in settings and context not in own:
                shifts[context] = self._shift(context, device_id, first_s, last_s)
        found = {context: shift for context, shift in shifts.items() if shift}
        blinded = {context for context, shift in found.items() if shift.blinding}
        # No receiver adds packets, and two do not break together, so then it is the senders that cannot be recognised.
        if extra or len({context.receiver for context in blinded}) > 1:
            return _still_judging(found)
        weather = len(found) == len(shifts) > 1
        for context, shift in found.items():
            if shift.blinding or (shift.harmful and not weather):
                how = MOVED if shift.values.any() else f"every carrier offset is {shift.ppm:+.2f} ppm out"
                self._report(context.receiver, first_s, last_s, BLINDED if shift.blinding else how)
        return found

    def _shift(self, context: Context, device_id: str, first_s: float, last_s: float) -> Shift | None:
        gallery, during = self.known.gallery, heard.c.captured.between(first_s, last_s + AFTERWARDS_S)
        peers = self._latest(context, MOST_PEER_BURSTS, during, heard.c.device_id != device_id)
        if not peers or len(peers) < peers_needed(gallery.scorers[context]):
            return None
        senders, rows = zip(*((template, row) for template in sorted(peers) for row in peers[template]), strict=True)
        changes = live_incidents(self.connection, ["receiver_changed"])
        changed = any(context.receiver in one.receivers and one.detail in (MOVED, BLINDED) for one in changes)
        return common_shift(gallery.scorers[context], from_bytes(rows), np.array(senders), known_changed=changed)

    def _latest(self, context: Context, most: int, *conditions: ColumnElement[bool]) -> dict[int, list[bytes]]:
        """The fingerprints of a context's latest bursts, newest first, by their devices' templates."""
        column, found = heard.c, defaultdict(list)
        query = select(column.device_id, column.settings, column.fingerprint).order_by(column.captured.desc())
        query = query.filter_by(purpose="track", receiver=context.receiver, checksum=self.known.model.checksum)
        for name, settings, fingerprint in self.connection.execute(query.where(*conditions).limit(most)):
            template = template_of(self.known.gallery, context, name)
            if template != NOBODY and context_of(parse_settings(settings)) == context:
                found[template].append(fingerprint)
        return found

    def _report(self, receiver: str, since_s: float, time_s: float, detail: str) -> None:
        now, since = (datetime.fromtimestamp(moment, UTC) for moment in (time_s, since_s))
        changes = read_incidents(
            self.connection, incidents.c.receiver == receiver, incidents.c.kind == "receiver_changed"
        )
        # A change that has been dealt with stays resolved, unless it leaves the receiver unable to judge.
        dealt_with = detail != BLINDED and changes and (now - changes[-1].last_at).total_seconds() < SAME_CHANGE_S
        if changes and (changes[-1].state != "resolved" or dealt_with):
            incident = changes[-1]
            incident.last_at = max(incident.last_at, now)
            if detail == BLINDED != incident.detail:
                incident.detail, incident.state = BLINDED, "open"
        else:
            times = {"since": since, "opened_at": now, "last_at": now}
            incident = new_incident(
                self.connection, kind="receiver_changed", receivers=[receiver], detail=detail, **times
            )
        save_incident(self.connection, incident)

    def finish(self) -> None:
        """Call once the tracks are stored."""
        for receiver, steps in self._steps.items():
            own = update(receiver_presence).filter_by(receiver=receiver)
            self.connection.execute(own.values(steps=_STEPS.dump_json(steps).decode()))
        for context in self._slight.keys() & self.known.gallery.scorers.keys():
            time_s = self._slight[context]
            until, templates = heard.c.captured <= time_s, self.known.gallery.scorers[context].templates
            names = [templates[at].device_id for at in self._latest(context, MOST_PEER_BURSTS, until)]
            latest = self._latest(context, MOST_STEP_BURSTS, until, heard.c.device_id.in_(names)).values()
            pairs = [(own[1], own[0]) for own in latest if len(own) > 1]
            if pairs and fingerprints_stepped(*map(from_bytes, zip(*pairs, strict=True))):
                self._report(context.receiver, time_s, time_s, "every fingerprint stepped alike")
        live = live_incidents(self.connection, OTHER_RADIO) if self._shifted else []
        for incident in [one for one in live if one.state == "open" and not one.owner_heard][-MOST_REEXAMINED:]:
            if self._is_explained(incident):
                resolve(self.connection, incident, "receiver")

    def _is_explained(self, incident: Incident) -> bool:
        """A busy device shows a change before enough others have been heard to show that it is everyone's."""
        device_id = incident.device_id or ""
        own = select(tracks.c.document).filter_by(device_id=device_id, protocol=self.known.model.protocol)
        document = self.connection.scalar(own)
        track = TRACK.validate_json(document) if document else None
        current = track and track.checksum == self.known.model.checksum
        window = Window.read(self.connection, device_id, track) if track and current else None
        if not window or not (theirs := window.of_incident(incident.id)).any():
            return False
        judge, (first, last) = Judge(self.known.gallery, device_id), np.flatnonzero(theirs)[[0, -1]].tolist()
        before = weigh(judge, window.receptions, last, theirs)
        span_s = window.packets[first].time_s, window.packets[last].time_s
        if before.evidence <= BAR or not (shifts := self._shifts(device_id, window, *span_s, before.extra)):
            return False
        # That a receiver cannot judge them clears nobody: they must fit the device once the shift is removed.
        moved_back = without_shifts(judge, window.receptions, _still_judging(shifts), first)
        return weigh(judge, moved_back, last, theirs).evidence < BAR / 2


def _still_judging(shifts: Mapping[Context, Shift]) -> dict[Context, Shift]:
    return {context: shift._replace(blinding=False) for context, shift in shifts.items()}
