"""What follows from verdicts, kept off the request path: the verdict log, sightings and receivers' drift."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import orjson

from rffi_inference.pipeline import Answer
from rffi_inference.verdict import BurstReport, Verdict, claim_outcome
from rffi_radio.files.times import Timeline
from rffi_radio.settings import RadioSettings
from rffi_service.config import Config
from rffi_service.database import evidence
from rffi_service.database.devices import Sighting, note_sightings
from rffi_service.database.engine import Database
from rffi_service.database.events import LoggedVerdict, append_verdicts, prove_writable, prune_verdicts
from rffi_service.database.receivers import store_offset
from rffi_service.state.flusher import Flusher
from rffi_service.state.metrics import Metrics
from rffi_service.state.receiver_drift import Observation, Receiver, ReceiverDrift
from rffi_service.state.snapshots import Snapshots

FLUSH_S = 0.25
PRUNE_S = 5.0
MAX_WAITING = 50_000
# Room beyond that for evidence, of each kind for each device.
MAX_WAITING_EVIDENCE = 100
LOGGED_BURSTS = 8


class Origin(NamedTuple):
    """The request that a verdict answers."""

    endpoint: str
    actor: str
    request_id: str
    settings: RadioSettings
    claim: str | None = None
    timeline: Timeline | None = None  # without one, a verdict is dated when it is given


def _summed_up(bursts: Sequence[BurstReport]) -> dict[str, float]:
    snr_db, cfo_hz = median(one["snr_db"] for one in bursts), median(one["cfo_hz"] for one in bursts)
    return {"count": len(bursts), "snr_db": round(snr_db, 1), "cfo_hz": round(cfo_hz, 1)}


class EventLog(Flusher):
    """`note` may be called from any thread; everything else that is written happens on the log's own thread."""

    def __init__(self, config: Config, database: Database, snapshots: Snapshots, metrics: Metrics) -> None:
        super().__init__("write the verdict log", FLUSH_S, self._write, snapshots.announce)
        self._config = config
        self._database = database
        self._snapshots = snapshots
        self._metrics = metrics
        self._lines: deque[LoggedVerdict] = deque()
        self._overflow: Counter[evidence.Share] = Counter()
        self._drift = ReceiverDrift(MAX_WAITING)
        self._sightings: dict[str, Sighting] = {}
        self._pruned = -PRUNE_S

    def note(self, origin: Origin, answers: Sequence[Answer]) -> bytes:
        """Count the verdicts and queue them for the log; return them as JSON objects with commas between.

        There is one answer for each burst, or one for them all. Every verdict passes through here, so this is where
        they are withheld while the database cannot be written.
        """
        self._snapshots.require_writable()
        now, settings, texts = time.time(), origin.settings, []
        details = {"endpoint": origin.endpoint, "protocol": settings.protocol, "receiver": settings.receiver}
        for answer in answers:
            verdict, captured = answer.verdict, now
            if origin.timeline:
                captured = origin.timeline.of_burst(verdict["bursts"][0]["start_sample"] if verdict["bursts"] else 0)
            text = orjson.dumps(verdict)
            texts.append(text)
            device_id, reason = verdict["device_id"], verdict["reason"]
            self._metrics.verdicts(settings.protocol, verdict["decision"], reason or "none").inc()
            self._metrics.receiver_verdicts(settings.receiver, verdict["decision"]).inc()
            if device_id:
                score = next(one["score"] for one in verdict["candidates"] if one["device_id"] == device_id)
                self._sightings[device_id] = Sighting(now, score, answer.cfo_drift_hz)
            elif reason == "revoked" and verdict["candidates"]:
                device_id = verdict["candidates"][0]["device_id"]
            device_id = origin.claim or verdict.get("claimed_device") or device_id
            if "claimed_address" in verdict:
                self._metrics.claims(settings.protocol, claim_outcome(verdict)).inc()
            if answer.reference_offset is not None:
                receiver = Receiver(settings.protocol, settings.receiver)
                self._drift.observations.append(Observation(receiver, answer.reference_offset))
            if len(self._lines) >= MAX_WAITING and not self._admit_evidence(verdict, device_id):
                self._metrics.dropped.inc()
                continue
            event = {
                "time": captured,
                "kind": "verdict",
                "actor": origin.actor,
                "request_id": origin.request_id,
                "device_id": device_id,
                "details": details,
                "verdict": orjson.Fragment(text),
            }
            if len(bursts := verdict["bursts"]) > LOGGED_BURSTS:
                event["verdict"] = {**verdict, "bursts": bursts[:LOGGED_BURSTS]}
                event["details"] = {**details, "bursts": _summed_up(bursts)}
            if origin.timeline:
                event["received_at"] = now
            # Decoded at once: each result of orjson keeps a buffer of kilobytes, whatever its length.
            self._lines.append(LoggedVerdict(now, orjson.dumps(event).decode(), captured if origin.timeline else None))
        return b",".join(texts)

    def _admit_evidence(self, verdict: Verdict, device_id: str | None) -> bool:
        """Take a place beyond the end of a full queue, if this is evidence and its device has one left."""
        kind = evidence.kind_of(verdict, device_id)
        if kind is None:
            return False
        recognisers = self._snapshots.snapshot.recognisers.values()
        if not (device_id and any(device_id in recogniser.members for recogniser in recognisers)):
            device_id = evidence.NOT_ENROLLED
        share = evidence.Share(device_id, kind)
        self._overflow[share] += 1
        return self._overflow[share] <= MAX_WAITING_EVIDENCE

    def _write(self) -> bool:
        """Return whether a receiver's offset moved."""
        self._drift.track(self._snapshots.snapshot.recognisers)
        prune, failure = time.monotonic() - self._pruned > PRUNE_S, self._snapshots.change_signal.failure()
        if prune:
            self._pruned = time.monotonic()
        if prune or self._database.needs_scrub:
            # Done regularly, it also finishes an erasure whose process was killed.
            self._database.scrub(patience_s=0)
        if not (self._lines or self._sightings or self._drift.unstored or prune or failure):
            return False
        lines, config = list(self._lines), self._config
        sightings = {device_id: self._sightings.pop(device_id) for device_id in list(self._sightings)}
        try:
            with self._database.write() as connection:
                if prune:
                    prune_verdicts(connection, config.keep_verdicts, config.keep_verdict_days, config.keep_evidence)
                if failure:
                    prove_writable(connection)
                if lines:
                    append_verdicts(connection, lines)
                if sightings:
                    note_sightings(connection, sightings)
                for receiver, offset in self._drift.unstored.items():
                    store_offset(connection, receiver.protocol, receiver.name, offset)
        except Exception:
            for device_id, sighting in sightings.items():
                self._sightings.setdefault(device_id, sighting)
            raise
        if failure:
            self._snapshots.change_signal.clear_failure(failure)
        for _ in lines:
            self._lines.popleft()
        self._overflow = Counter()
        return self._drift.mark_stored()
