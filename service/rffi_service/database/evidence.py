"""Evidence: the verdicts that refuse a claim or report a revoked device, which routine traffic must not push out.

They are logged like any other verdict. When the row that holds one is about to be pruned, the verdict moves to a row
of its own, under the same id. Each device keeps a bounded number of each kind, so a flood displaces only its own like.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, or_, select

from rffi_inference.verdict import Verdict, claim_outcome
from rffi_service.database.tables import devices, events

# Values of `events.kind`. A busy genuine device is narrowly refused every day, so those refusals are counted apart.
KINDS = ("evidence_revoked", "evidence_mismatch", "evidence_marginal_mismatch", "evidence_mixed")
REASONS = ("claim_mismatch", "revoked", "mixed_transmitters")
# Stands for every id that was never enrolled. They share one bound, since a client can make up any number of them.
NOT_ENROLLED = ""
IDS_PER_QUERY = 500

Row = dict[str, Any]


class Share(NamedTuple):
    """What has a bound of its own: one kind of evidence on one device."""

    device_id: str
    kind: str


def kind_of(verdict: Verdict, device_id: str | None) -> str | None:
    """Which kind of evidence a verdict on this device is, if any."""
    if verdict["reason"] not in REASONS:
        return None
    if verdict["reason"] == "revoked":
        return "evidence_revoked"
    if verdict["reason"] == "mixed_transmitters":  # under a claim, at least one of the radios was not the device
        return "evidence_mixed" if device_id else None
    marginal = claim_outcome({**verdict, "claimed_address": None, "claimed_device": device_id}) == "marginal_mismatch"
    return "evidence_marginal_mismatch" if marginal else "evidence_mismatch"


def take_evidence(connection: Connection, expiring: ColumnElement[bool], since: float, most: int) -> list[Row]:
    """Return a row for each piece of evidence in the `expiring` rows, less what a flood would displace at once."""
    groups: dict[Share, list[Row]] = defaultdict(list)
    for row in _find(connection, expiring, since):
        group = groups[Share(row["device_id"], row["kind"])]
        group.append(row)
        if len(group) > most:
            del group[most // 2]
    enrolled = _ever_enrolled(connection, {share.device_id for share in groups})
    rows = [row for group in groups.values() for row in group]
    return [row if row["device_id"] in enrolled else row | {"device_id": NOT_ENROLLED} for row in rows]


def store_evidence(connection: Connection, rows: list[Row], most: int) -> None:
    """Past `most` of a device's kind, keep the earliest half, which shows how a flood began, and the latest."""
    if not rows:
        return
    connection.execute(insert(events), rows)
    others = events.alias()
    ids = select(others.c.event_id).filter_by(device_id=bindparam("device"), kind=bindparam("of_kind")).limit(1)
    earliest_end = ids.order_by(others.c.event_id).offset(most // 2 - 1).scalar_subquery()
    latest_start = ids.order_by(others.c.event_id.desc()).offset(most - most // 2 - 1).scalar_subquery()
    between = delete(events).filter_by(device_id=bindparam("device"), kind=bindparam("of_kind"))
    between = between.where(events.c.event_id > earliest_end, events.c.event_id < latest_start)
    shares = {Share(row["device_id"], row["kind"]) for row in rows}
    connection.execute(between, [{"device": share.device_id, "of_kind": share.kind} for share in shares])


def _find(connection: Connection, expiring: ColumnElement[bool], since: float) -> Iterator[Row]:
    texts = [f'"reason":"{reason}"' for reason in REASONS]
    query = select(events.c.event_id, events.c.lines).where(expiring, events.c.last_time >= since)
    query = query.where(or_(*(events.c.lines.contains(text, autoescape=True) for text in texts)))
    with connection.execute(query.order_by(events.c.event_id).execution_options(yield_per=16)) as rows:
        for last_id, joined in rows:
            lines = joined.split("\n")
            for event_id, line in enumerate(lines, last_id - len(lines) + 1):
                if not any(text in line for text in texts):
                    continue
                event = orjson.loads(line)
                arrived = event.get("received_at", event["time"])
                if arrived >= since and (kind := kind_of(event["verdict"], event["device_id"])):
                    row = {"event_id": event_id, "kind": kind, "device_id": event["device_id"] or NOT_ENROLLED}
                    row |= {"first_captured": event["time"], "last_captured": event["time"]}
                    yield row | {"first_time": arrived, "last_time": arrived, "lines": line}


def _ever_enrolled(connection: Connection, device_ids: Collection[str]) -> set[str]:
    """A device's events stay when it is deleted, and so does its own bound."""
    ids, found = list(device_ids), set[str]()
    for first in range(0, len(ids), IDS_PER_QUERY):
        some = ids[first : first + IDS_PER_QUERY]
        present = select(devices.c.device_id).where(devices.c.device_id.in_(some))
        past = select(events.c.device_id).where(events.c.device_id.in_(some), events.c.kind == "device_enrolled")
        found.update(connection.scalars(present.union(past)))
    return found
