"""Devices and receivers that have stopped being heard.

Time is that of the traffic, so an archive replays as it happened. Only a receiver that was live is also timed by the
service's clock, since otherwise nothing would show that all of them had stopped.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Table, bindparam, false, func, insert, select, update

from rffi_matching.watch.cadence import Cadence
from rffi_service.database.incident_records import Kind
from rffi_service.database.incidents import live_incidents, new_incident, read_incidents, resolve, save_incident
from rffi_service.database.tables import devices
from rffi_service.database.watch_tables import device_presence, incidents, receiver_presence
from rffi_service.incidents.intake import Appearance

LEAST_DEVICE_S, LEAST_RECEIVER_S = 3600.0, 900.0
LIVE_S = 900.0  # a receiver is live if its bursts arrive this soon after their capture
MOST_RECEIVERS = 1000  # a client can make up any number of names
BETTER_DB = 3.0  # by which another receiver must hear a device better, to be the one that it is timed by

Row = dict[str, Any]


def note_appearances(connection: Connection, appearances: Sequence[Appearance]) -> None:
    names = {one.device_id for one in appearances if one.device_id}
    enrolled = set(connection.scalars(select(devices.c.device_id).where(devices.c.device_id.in_(names))))
    senders = _read(connection, device_presence, enrolled)
    timing = {row["receiver"] for row in senders.values()}
    receivers = _read(connection, receiver_presence, timing | {one.receiver for one in appearances})
    stored = set(senders), set(receivers)
    count, turn = connection.execute(select(func.count(), func.coalesce(func.sum(receiver_presence.c.bursts), 0))).one()
    turn, now = int(turn), time.time()
    for one in appearances:
        receiver, device_id, time_s, snr_db = one.receiver, one.device_id, one.time_s, one.snr_db
        if receiver not in receivers:
            if count >= MOST_RECEIVERS:
                continue
            receivers[receiver], count = {"bursts": 0, "cadence": Cadence(time_s, time_s, turn)}, count + 1
        row, turn = receivers[receiver], turn + one.bursts
        row.update(
            bursts=row["bursts"] + one.bursts, received=now, cadence=row["cadence"].heard(time_s, turn, one.bursts)
        )
        if device_id and device_id in enrolled:
            row = senders.get(device_id) or {
                "receiver": receiver,
                "snr_db": snr_db,
                "cadence": Cadence(time_s, time_s, turn),
            }
            senders[device_id], row["cadence"] = row, row["cadence"].heard(time_s, turn, one.bursts)
            if receiver == row["receiver"]:
                row["snr_db"] += (snr_db - row["snr_db"]) / 4
            elif snr_db > row["snr_db"] + BETTER_DB or _has_stopped(receivers[row["receiver"]]["cadence"], time_s):
                row.update(receiver=receiver, snr_db=snr_db)
    for row in senders.values():
        patience_s = row["cadence"].patience_s(LEAST_DEVICE_S)
        row["due"] = patience_s and row["cadence"].last_s + patience_s
    _write(connection, device_presence, senders, stored[0])
    _write(connection, receiver_presence, receivers, stored[1])
    for incident in live_incidents(connection, ["device_silent", "receiver_silent"]):
        back = senders.get(incident.device_id) if incident.device_id else receivers.get(incident.receivers[0])
        if back and back["cadence"].last_s > incident.since.timestamp() + 1:
            resolve(connection, incident, "heard_again")


def _has_stopped(receiver: Cadence, time_s: float) -> bool:
    """As one that was renamed has. Its devices are then timed by a receiver that still hears them."""
    return time_s > receiver.last_s + (receiver.patience_s(LEAST_RECEIVER_S) or LEAST_DEVICE_S)


def _read(connection: Connection, table: Table, names: set[str]) -> dict[str, Row]:
    [key] = table.primary_key
    rows = connection.execute(select(*(one for one in table.c if one.name != "steps")).where(key.in_(names))).mappings()
    found: list[Row] = [dict(row) | {"cadence": Cadence(*row["cadence"])} for row in rows]
    return {row.pop(key.name): row for row in found}


def _write(connection: Connection, table: Table, rows: dict[str, Row], stored: set[str]) -> None:
    [key], plain = table.primary_key, {name: row | {"cadence": list(row["cadence"])} for name, row in rows.items()}
    if new := [row | {key.name: name} for name, row in plain.items() if name not in stored]:
        connection.execute(insert(table), new)
    if stored:
        connection.execute(update(table).where(key == bindparam("name")), [plain[n] | {"name": n} for n in stored])


def find_silences(connection: Connection, serving_since_s: float) -> list[tuple[Kind, str | None, str, float, float]]:
    """Return each new one's kind, device, receiver, last capture time and due time. This only reads."""
    rows = connection.execute(select(*receiver_presence.c["receiver", "bursts", "received", "cadence"])).all()
    cadences, now, turn = (
        {row.receiver: Cadence(*row.cadence) for row in rows},
        time.time(),
        sum(r.bursts for r in rows),
    )
    latest_s = min(now, max((cadence.last_s for cadence in cadences.values()), default=0.0))
    found: list[tuple[Kind, str | None, str, float, float]] = []
    for row in rows:
        cadence = cadences[row.receiver]
        if (patience_s := cadence.patience_s(LEAST_RECEIVER_S)) is None:
            continue
        behind = latest_s > cadence.last_s + patience_s and cadence.has_missed_turns(turn)
        stopped = abs(row.received - cadence.last_s) < LIVE_S and now > max(row.received, serving_since_s) + patience_s
        if (behind or stopped) and not _is_reported(connection, row.receiver, cadence.last_s):
            found.append(("receiver_silent", None, row.receiver, cadence.last_s, cadence.last_s + patience_s))
    overdue = (
        select(device_presence).join(devices).where(device_presence.c.due < latest_s, devices.c.revoked == false())
    )
    for row in connection.execute(overdue):
        cadence = Cadence(*row.cadence)
        # While the receiver that hears it best is silent too, that is the news.
        if cadences[row.receiver].last_s > row.due and cadence.has_missed_turns(turn):
            found.append(("device_silent", row.device_id, row.receiver, cadence.last_s, row.due))
    return found


def _is_reported(connection: Connection, receiver: str, last_s: float) -> bool:
    earlier = read_incidents(connection, incidents.c.receiver == receiver, incidents.c.kind == "receiver_silent")
    return bool(earlier) and (earlier[-1].state != "resolved" or earlier[-1].since.timestamp() > last_s - 1)


def report_silences(connection: Connection, serving_since_s: float) -> None:
    for kind, device_id, receiver, last_s, due_s in find_silences(connection, serving_since_s):
        if device_id:
            connection.execute(update(device_presence).filter_by(device_id=device_id).values(due=None))
            if live_incidents(connection, [kind], [device_id]):
                continue
        since, due = (datetime.fromtimestamp(moment, UTC) for moment in (last_s, due_s))
        about = {"kind": kind, "device_id": device_id, "receivers": [receiver]}
        save_incident(connection, new_incident(connection, **about, since=since, opened_at=due, last_at=due))
