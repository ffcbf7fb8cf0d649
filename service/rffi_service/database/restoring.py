"""Replacing a database's contents with a backup's. What must never be undone is carried over.

A revoked key or device stays revoked, a replaced radio stays refused, a learning period stays ended, the event log
keeps what happened since the backup, and event ids only rise.
"""

import time
import uuid
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, update

from rffi_service.database import tables, watch_tables
from rffi_service.database.copying import copy_rows
from rffi_service.database.events import Actor, record_change
from rffi_service.database.learning import UNDER_WAY, end_period
from rffi_service.database.receivers import forget_untracked_offsets
from rffi_service.database.tables import addresses, bursts, devices, enrolments, events, keys, state
from rffi_service.database.watch_tables import learning
from rffi_service.database.withdrawals import apply_withdrawals, event_details, read_replacements, read_withdrawals

# After a restore, ids go on from the clock's count of microseconds. No service logs a million events a second, so that
# is above every id given before, even by a database that is lost. It stays under 2**53, for JavaScript, until 2255.
IDS_PER_SECOND = 1_000_000
WATCHED = ("heard", "tracks", "device_presence")  # rows that refer to devices, but to incidents and receivers too


def restore_rows(saved: Connection, live: Connection, actor: Actor, file: str) -> None:
    withdrawals, details = read_withdrawals(live), event_details(read_replacements(live))
    revoked_keys = live.execute(select(keys).where(keys.c.revoked.is_not(None))).all()
    under_way = live.scalar(select(learning.c.created).where(learning.c.state.in_(UNDER_WAY)))
    ours, theirs = live.execute(select(state)).one(), saved.execute(select(state)).one()

    last_event = _make_room_for_events(saved, live, theirs.last_event, max(ours.last_event, theirs.last_event))
    later = _later_radios_of_revoked(saved, live)
    _make_room_for_devices(saved, live)
    for table in tables.metadata.sorted_tables:
        if table is watch_tables.outbox:  # what has happened is still to be told, and what was told is not told again
            continue
        if table.name in WATCHED or (table not in (events, devices) and not table.foreign_keys):
            live.execute(delete(table))
        copy_rows(saved, table, live, table)
    for table, rows in later:
        live.execute(insert(table), rows)

    for key in revoked_keys:
        # Kept even if the backup never knew it: admin.key may still hold it, or a later restore.
        live.execute(delete(keys).where(keys.c.digest == key.digest))
        live.execute(insert(keys), key._asdict())
    apply_withdrawals(live, withdrawals)
    forget_untracked_offsets(live)
    last_event = max(last_event, int(time.time() * IDS_PER_SECOND))
    revision = max(ours.revision, theirs.revision)
    live.execute(update(state).values(lineage=uuid.uuid4().hex, revision=revision, last_event=last_event))
    # Only the database that a period is still running in can show that nobody has cancelled it since the backup.
    if live.scalar(select(learning.c.created)) != under_way:
        end_period(live, actor, "cancelled")
    record_change(live, actor, "backup_restored", file=file, **details)


def _later_radios_of_revoked(saved: Connection, live: Connection) -> list[tuple[Table, list[dict[str, Any]]]]:
    """The rows of what revoked devices have enrolled since the backup, whose own rows will take their place."""
    known, saved_devices = (
        set(saved.scalars(select(enrolments.c.enrolment_id))),
        set(saved.scalars(select(devices.c.device_id))),
    )
    later: list[tuple[Table, list[dict[str, Any]]]] = []
    for one in live.execute(select(enrolments).join(devices).where(devices.c.revoked)).all():
        if one.device_id in saved_devices and one.enrolment_id not in known:
            later.append((enrolments, [one._asdict() | {"idempotency_key": None, "request_digest": None}]))
            if own := live.execute(select(bursts).filter_by(enrolment_id=one.enrolment_id)).all():
                later.append((bursts, [burst._asdict() for burst in own]))
    return later


def _make_room_for_devices(saved: Connection, live: Connection) -> None:
    """Delete every device but the revoked ones that the backup lacks, whose radios must still be recognised."""
    live.execute(delete(devices).where(~devices.c.revoked))
    for column in (devices.c.device_id, addresses.c.address):
        if taken := set(live.scalars(select(column))) & set(saved.scalars(select(column))):
            live.execute(delete(column.table).where(column == bindparam("taken")), [{"taken": one} for one in taken])
    # These are unique, and the backup may have the same for another device.
    live.execute(update(enrolments).values(idempotency_key=None, request_digest=None))


def _make_room_for_events(saved: Connection, live: Connection, saved_end: int, end: int) -> int:
    """Free the ids up to `saved_end`, and return the highest id then in use.

    As a rule the backup has those very events, and later ones stay as they are. If it is of another database, the
    live one's own events get new ids after `end`.
    """
    # A log with nothing about a device or a burst is only the record of setting up a new folder.
    used = select(events.c.event_id).where(events.c.device_id.is_not(None) | events.c.revision.is_(None))
    if live.scalar(used.limit(1)) is None:
        live.execute(delete(events))
    changes = select(events.c.event_id, events.c.first_time).where(events.c.revision.is_not(None))
    changes = changes.where(events.c.event_id <= saved_end)
    if own := {tuple(row) for row in live.execute(changes)} - {tuple(row) for row in saved.execute(changes)}:
        count = func.length(events.c.lines) - func.length(func.replace(events.c.lines, "\n", "")) + 1
        rows = select(events.c.event_id, count).where(events.c.event_id >= min(own)[0]).order_by(events.c.event_id)
        moves = [{"old": event_id, "new": (end := end + lines)} for event_id, lines in live.execute(rows).all()]
        live.execute(update(events).filter_by(event_id=bindparam("old")).values(event_id=bindparam("new")), moves)
    live.execute(delete(events).where(events.c.event_id <= saved_end))
    return end
