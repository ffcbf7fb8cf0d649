"""The audit trail and the verdict log, and the revision counter that tells workers what to reload."""

import os
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import orjson
from sqlalchemy import Connection, Select, delete, func, insert, select, update

from rffi_service.config import KEEP_EVIDENCE
from rffi_service.database import evidence
from rffi_service.database.tables import events, state

VERDICTS_PER_ROW = 250
VERDICT_KINDS = ("verdict", *evidence.KINDS)
# Several times what a revocation writes, even with the longest labels.
TRIAL_WRITE_BYTES = 1 << 18

ChangeKind = Literal[
    "device_enrolled",
    "device_updated",
    "device_revoked",
    "device_reinstated",
    "device_deleted",
    "enrolment_undone",
    "incident_triaged",
    "learning_started",
    "learning_updated",
    "learning_ended",
    "key_created",
    "key_revoked",
    "model_promoted",
    "model_rolled_back",
    "backup_restored",
]


class Actor(NamedTuple):
    """Who made a change: a key's name, and the request that carried it."""

    name: str
    request_id: str | None = None


class Mark(NamedTuple):
    """A point in one database's history."""

    lineage: str
    revision: int

    def follows(self, other: "Mark") -> bool:
        """Whether the events since `other` account for every difference; after a restore they do not."""
        return self.lineage == other.lineage and self.revision >= other.revision


class Counters(NamedTuple):
    revision: int
    last_event: int  # the highest event id that has been given


class LoggedVerdict(NamedTuple):
    time: float  # of arrival
    line: str  # the event, as JSON
    captured: float | None = None  # where the request said


def read_mark(connection: Connection) -> Mark:
    return Mark(*connection.execute(select(state.c.lineage, state.c.revision)).one())


def advance(connection: Connection, *, revisions: int = 0, event_count: int = 0) -> Counters:
    """Raise the counters, and return their new values."""
    raised = update(state).values(revision=state.c.revision + revisions, last_event=state.c.last_event + event_count)
    connection.execute(raised)  # with no RETURNING, which SQLite lacks before 3.35
    return Counters(**connection.execute(select(state.c.revision, state.c.last_event)).one()._asdict())


def record_change(
    connection: Connection, actor: Actor, kind: ChangeKind, device_id: str | None = None, **details: object
) -> None:
    """Call this in the transaction that makes the change: it is the audit record, and how workers learn of it."""
    _record(connection, actor, kind, device_id, details, reload=True)


def record_event(
    connection: Connection, actor: Actor, kind: ChangeKind, device_id: str | None, **details: object
) -> None:
    """As `record_change`, for one that is in no worker's snapshot."""
    _record(connection, actor, kind, device_id, details, reload=False)


def _record(
    connection: Connection,
    actor: Actor,
    kind: ChangeKind,
    device_id: str | None,
    details: dict[str, object],
    reload: bool,
) -> None:
    now = time.time()
    counters = advance(connection, revisions=int(reload), event_count=1)
    who = {"actor": actor.name, "request_id": actor.request_id, "device_id": device_id}
    line = orjson.dumps({"time": now, "kind": kind, **who, "details": details}).decode()
    row = {"event_id": counters.last_event, "kind": kind, "first_time": now, "last_time": now, "lines": line}
    connection.execute(
        insert(events), row | {"revision": counters.revision if reload else None, "device_id": device_id}
    )


def devices_changed_since(revision: int) -> Select[Any]:
    return select(events.c.device_id).where(events.c.revision > revision, events.c.device_id.is_not(None))


def subjects_changed_since(connection: Connection, revision: int) -> set[str]:
    """The first word of each change's kind, such as `key`."""
    kinds = connection.scalars(select(events.c.kind).where(events.c.revision > revision))
    return {kind.partition("_")[0] for kind in kinds}


def append_verdicts(connection: Connection, verdicts: Sequence[LoggedVerdict]) -> None:
    before = advance(connection, event_count=len(verdicts)).last_event - len(verdicts)
    for first in range(0, len(verdicts), VERDICTS_PER_ROW):
        some = verdicts[first : first + VERDICTS_PER_ROW]
        times, lines = [one.time for one in some], [one.line for one in some]
        row = {"kind": "verdict", "first_time": min(times), "last_time": max(times)}
        captured = [one.time if one.captured is None else one.captured for one in some]
        row |= {"first_captured": min(captured), "last_captured": max(captured)}
        connection.execute(insert(events), row | {"event_id": before + first + len(lines), "lines": "\n".join(lines)})


def prove_writable(connection: Connection) -> None:
    """Write a row and delete it, so that this transaction commits only if a revocation would."""
    row = {"event_id": 0, "kind": "trial", "first_time": 0, "last_time": 0}
    connection.execute(insert(events), row | {"lines": os.urandom(TRIAL_WRITE_BYTES // 2).hex()})
    connection.execute(delete(events).filter_by(event_id=0))


def prune_verdicts(connection: Connection, keep: int, keep_days: float, keep_evidence: int = KEEP_EVIDENCE) -> None:
    """Forget verdicts that are too old and, evidence apart, those more than `keep` events back. Changes stay."""
    since = time.time() - keep_days * 86400
    end = connection.execute(select(state.c.last_event)).scalar_one() + 1

    def first_recent(kind: str) -> int:
        recent = select(events.c.event_id).where(events.c.kind == kind, events.c.last_time >= since)
        return connection.scalar(recent.order_by(events.c.event_id).limit(1)) or end

    for kind in evidence.KINDS:
        connection.execute(delete(events).where(events.c.kind == kind, events.c.event_id < first_recent(kind)))
    first_kept = max(first_recent("verdict"), _count_back(connection, end, keep))
    expiring = (events.c.kind == "verdict") & (events.c.event_id < first_kept)
    kept = evidence.take_evidence(connection, expiring, since, keep_evidence)
    connection.execute(delete(events).where(expiring))
    evidence.store_evidence(connection, kept, keep_evidence)


def _count_back(connection: Connection, end: int, count: int) -> int:
    """Return the id that lies `count` events before `end`, not counting the ids that a restore skipped."""
    first, ids = end - count, events.c.event_id
    while below := connection.scalar(select(func.max(ids)).where(events.c.kind == "verdict", ids < first)):
        above = connection.execute(select(ids, events.c.lines).where(ids >= first).order_by(ids).limit(1)).first()
        skipped = above.event_id - above.lines.count("\n") - first if above else 0
        if skipped <= 0:
            break
        first = below + 1 - skipped
    return first
