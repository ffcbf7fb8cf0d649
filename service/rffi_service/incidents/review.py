"""Put one device's track to the tests, and open or extend its incidents."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from sqlalchemy import func, select, update

from rffi_matching.watch import other_radio
from rffi_matching.watch.owner import owner_is_heard, owner_is_overdue
from rffi_matching.watch.receptions import Judge, Mask
from rffi_matching.watch.refused_radio import weigh_refused
from rffi_matching.watch.unjudged import Tally, unusual_run
from rffi_service.config import MEGABYTE
from rffi_service.database.heard import change_bursts
from rffi_service.database.incident_records import OTHER_RADIO, Hearing, Incident, Kind, Point
from rffi_service.database.incidents import new_incident, save_incident
from rffi_service.database.watch_tables import heard
from rffi_service.incidents.receiver_changes import FleetWatch
from rffi_service.incidents.track import SPOILED, Packet, Track
from rffi_service.incidents.window import Window

MOST_BURSTS, MOST_BYTES, MOST_NAMES = 200, 32 * MEGABYTE, 64  # that one incident keeps
# While the other radio was heard this few packets ago, a packet that scores under this is taken to be its too.
RECENT_PACKETS, CLEARLY_OTHER = 8, -0.25


class Review:
    def __init__(self, fleet: FleetWatch, device_id: str, track: Track, live: list[Incident]) -> None:
        self._fleet, self._connection, self._track, self._live = fleet, fleet.connection, track, live
        self._judge = Judge(fleet.known.gallery, device_id)

    @cached_property
    def _window(self) -> Window | None:
        return Window.read(self._connection, self._judge.device_id, self._track)

    def run(self, fresh_ids: Collection[int]) -> None:
        """fresh_ids: the packets that are new, or that another receiver has now reported."""
        fresh = [packet for packet in self._track.packets if packet.id in fresh_ids]
        for packet in fresh:
            if packet.judged:
                self._track.note_peak(packet.time_s)
        if any(packet.refused for packet in fresh) and self._window:
            self._refused_radio(self._window)
        if any(packet.spoiled for packet in fresh):
            self._unjudged_frames()
        (doubted, ends), incident = self._track.suspects(), self._find(OTHER_RADIO)
        if incident:
            self._acquit(incident, [one for one in fresh if one.incident == incident.id and one.id not in doubted])
        if new_ends := {end for end in ends if end in fresh_ids}:
            new_ends.add(ends[-1])  # a packet that arrives late may complete the evidence for the latest one
        if (new_ends or incident) and self._window:
            self._other_radio(self._window, self._window.mask(new_ends), incident)

    def _find(self, kinds: Collection[Kind]) -> Incident | None:
        return next((incident for incident in self._live if incident.kind in kinds), None)

    def _other_radio(self, window: Window, ends: Mask, incident: Incident | None) -> None:
        if incident:
            window = self._settled(window, incident)
        for last in np.flatnonzero(ends).tolist():
            packet = window.packets[last]
            if packet.incident:
                continue
            if incident and self._continues(window, last, incident):
                self._add(incident, [packet])
                continue
            free = np.array([one.claimed and not one.incident for one in window.packets])
            finding = other_radio.weigh(self._judge, window.receptions, last, free)
            earlier = [peak for day, peak in self._track.peaks.items() if day < packet.time_s // 86400]
            if finding.evidence > (bar := other_radio.bar_for(earlier)):
                finding = self._fleet.allowing_for_the_fleet(self._judge, window, finding, last, free)
            if finding.evidence <= bar:
                self._track.note_peak(packet.time_s, finding.evidence)
                continue
            incident = incident or self._open("spoofing", packet)
            incident.evidence = round(max(finding.evidence, incident.evidence or 0), 2)
            self._add(incident, window.chosen(finding.packets))
            self._track.note_alarm(packet.time_s)
        if incident:
            self._classify(self._settled(window, incident), incident)
            self._save(incident)

    def _settled(self, window: Window, incident: Incident) -> Window:
        since_s = incident.since.timestamp()
        return window._replace(receptions=self._fleet.without_far_offsets(self._judge.device_id, window, since_s))

    def _acquit(self, incident: Incident, packets: Sequence[Packet]) -> None:
        """They were blamed on a weak receiver's word, and a stronger one has since shown that they are the owner's."""
        for packet in packets:
            packet.incident, incident.bursts = 0, incident.bursts - 1
            own = heard.c.burst_id.in_([one.burst_id for one in packet.heard])
            self._connection.execute(update(heard).where(own).values(incident_id=None))
            if incident.last_at == _moment(packet):
                theirs = (one for one in self._track.packets if one.incident == incident.id)
                incident.last_at = max(map(_moment, theirs), default=incident.opened_at)

    def _continues(self, window: Window, last: int, incident: Incident) -> bool:
        packet, recent = window.packets[last], window.packets[max(0, last - RECENT_PACKETS) : last + RECENT_PACKETS]
        clear = incident.kind == "radio_changed" or not CLEARLY_OTHER <= packet.score < 0
        doubted = packet.score < 0 or packet.refused or other_radio.far_packets(window.receptions)[last]
        return bool(doubted) and clear and any(one.incident == incident.id for one in recent)

    def _classify(self, window: Window, incident: Incident) -> None:
        """Once the owner has been heard beside the other radio, it is spoofing for good."""
        others, receptions = window.of_incident(incident.id), window.receptions
        if incident.owner_heard or not others.any():
            return
        if owner_is_heard(self._judge, receptions, others):
            incident.kind, incident.owner_heard = "spoofing", True
        elif self._judge.device_id in self._judge.gallery.revoked:
            incident.kind = "spoofing"  # nobody gives a revoked device a new radio
        elif owner_is_overdue(receptions, others):
            incident.kind = "radio_changed"

    def _refused_radio(self, window: Window) -> None:
        refused = np.array([packet.refused for packet in window.packets])
        shown, packets = weigh_refused(self._judge, window.receptions, refused)
        if shown:
            theirs = window.chosen(packets)
            incident = self._find(["revoked_active"]) or self._open("revoked_active", theirs[-1])
            self._add(incident, theirs)
            self._save(incident)

    def _unjudged_frames(self) -> None:
        track = self._track
        packets = [packet for packet in track.packets if packet.claimed]
        if not packets:
            return
        passed_over, incident = [packet.passed_over for packet in packets], self._find(["frames_unjudged"])
        spoiled = [packet.spoiled for packet in packets]
        daily = (len(packets) + sum(passed_over[1:])) * 86400 / max(86400, packets[-1].time_s - packets[0].time_s)
        whole = Tally(track.past + len(packets) + sum(passed_over), track.past_spoiled + sum(spoiled))
        harmed = any(one.fault in SPOILED for packet in packets[-1:] for one in packet.heard)
        if length := unusual_run(spoiled, passed_over, whole, daily, needs_habit=not harmed):
            run = [packet for packet in packets[-length:] if packet.spoiled]
            incident = incident or self._open("frames_unjudged", run[-1])
            faults = Counter(one.fault for packet in run for one in packet.heard if one.fault)
            incident.detail = ", ".join(fault for fault, _ in faults.most_common())
            self._add(incident, run)
            self._save(incident)

    def _open(self, kind: Kind, packet: Packet) -> Incident:
        about = {"device_id": self._judge.device_id, "protocol": self._fleet.known.model.protocol, "receivers": []}
        times = dict.fromkeys(("since", "opened_at", "last_at"), _moment(packet))
        self._live.append(new_incident(self._connection, kind=kind, **about, **times))
        return self._live[-1]

    def _add(self, incident: Incident, packets: Sequence[Packet]) -> None:
        for packet in packets:
            if packet.incident != incident.id and (not packet.incident or incident.kind != "frames_unjudged"):
                packet.incident, incident.bursts = incident.id, incident.bursts + 1
                incident.since = min(incident.since, _moment(packet))
                incident.last_at = max(incident.last_at, _moment(packet))

    def _save(self, incident: Incident) -> None:
        theirs = [packet for packet in self._track.packets if packet.incident == incident.id]
        receptions = [one for packet in theirs for one in packet.heard]
        incident.receivers = sorted({*incident.receivers, *(one.receiver for one in receptions)})[:MOST_NAMES]
        incident.addresses = sorted({*incident.addresses, *filter(None, (one.address for one in theirs))})[:MOST_NAMES]
        sizes = select(heard.c.burst_id, func.length(heard.c.samples)).where(heard.c.incident_id == incident.id)
        held = dict(self._connection.execute(sizes).all())
        count = len(held)
        for one in receptions:
            if one.sample_bytes and len(held) < MOST_BURSTS and sum(held.values()) < MOST_BYTES:
                held.setdefault(one.burst_id, one.sample_bytes)
        change_bursts(self._connection, list(held)[count:], {"incident_id": incident.id})
        save_incident(self._connection, incident, [_point(packet, incident.id) for packet in self._track.packets])


def _moment(packet: Packet) -> datetime:
    return datetime.fromtimestamp(packet.time_s, UTC)


def _point(packet: Packet, incident_id: int) -> Point:
    return Point(
        id=packet.id,
        time=_moment(packet),
        sender="other" if packet.incident == incident_id else "owner",
        score=round(packet.score, 2) if packet.judged else None,
        address=packet.address,
        frame_counter=packet.counter,
        heard=[
            Hearing(**one._asdict() | {"drift_ppm": None if one.score is None else one.drift_ppm})
            for one in packet.heard
        ],
    )
