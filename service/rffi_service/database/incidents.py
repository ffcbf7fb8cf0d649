"""Storing incidents. Each change that an operator should hear of joins the outbox in the same transaction."""

import time
from collections.abc import Collection, Sequence
from typing import Any, Literal, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from rffi_radio.checks.validation import NAME_PATTERN
from rffi_service.database import outbox
from rffi_service.database.addresses import Address
from rffi_service.database.events import advance
from rffi_service.database.incident_records import LIVE, Incident, IncidentDetail, Kind, Point, Resolution, State
from rffi_service.database.watch_tables import heard, incidents, tracks
from rffi_service.reporting.errors import NotFound

MOST_RESOLVED, MOST_POINTS = 10_000, 200

_TRAIL = TypeAdapter(list[Point])


class IncidentFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = None
    state: State | Literal["unresolved"] | None = None
    device_id: str | None = Field(None, pattern=NAME_PATTERN, max_length=128)
    address: Address | None = Field(None, description="One of its `addresses`")
    since: AwareDatetime | None = Field(None, description="Of `opened_at`")
    until: AwareDatetime | None = None
    before: int | None = Field(None, ge=0, le=2**53, description="Only those with a lower id")
    changed_after: int | None = Field(
        None, ge=0, le=2**53, description="Only those with a higher `change`, in its order"
    )
    limit: int = Field(100, ge=1, le=1000)


def find_incidents(connection: Connection, wanted: IncidentFilter) -> list[Incident]:
    column, given = incidents.c, wanted.model_dump(include={"kind", "device_id"}, exclude_none=True)
    query = select(column.document).filter_by(**given).limit(wanted.limit)
    if wanted.state:
        query = query.where(column.state.in_(LIVE if wanted.state == "unresolved" else [wanted.state]))
    if wanted.address:
        query = query.where(column.document.regexp_match(rf'"addresses":\[[^]]*"{wanted.address}"'))
    if wanted.since:
        query = query.where(column.opened >= wanted.since.timestamp())
    if wanted.until:
        query = query.where(column.opened <= wanted.until.timestamp())
    if wanted.before is not None:
        query = query.where(column.incident_id < wanted.before)
    if wanted.changed_after is None:
        query = query.order_by(column.incident_id.desc())
    else:
        query = query.where(column.change > wanted.changed_after).order_by(column.change)
    return list(map(Incident.model_validate_json, connection.scalars(query)))


def read_incidents(connection: Connection, *conditions: ColumnElement[bool]) -> list[Incident]:
    query = select(incidents.c.document).where(*conditions).order_by(incidents.c.incident_id)
    return list(map(Incident.model_validate_json, connection.scalars(query)))


def live_incidents(
    connection: Connection, kinds: Collection[Kind], device_ids: Collection[str] | None = None
) -> list[Incident]:
    theirs = [] if device_ids is None else [incidents.c.device_id.in_(device_ids)]
    return read_incidents(connection, incidents.c.state.in_(LIVE), incidents.c.kind.in_(kinds), *theirs)


def get_incident(connection: Connection, incident_id: int) -> Incident:
    for incident in read_incidents(connection, incidents.c.incident_id == incident_id):
        return incident
    raise NotFound("id", "no incident has this id")


def get_detail(connection: Connection, incident_id: int) -> IncidentDetail:
    kept = select(func.count()).where(heard.c.incident_id == incident_id, heard.c.samples.is_not(None))
    incident, stored = get_incident(connection, incident_id), connection.execute(kept).scalar_one()
    return IncidentDetail(**dict(incident), trail=read_trail(connection, incident_id), stored_bursts=stored)


def read_trail(connection: Connection, incident_id: int) -> list[Point]:
    return _TRAIL.validate_json(connection.scalar(select(incidents.c.trail).filter_by(incident_id=incident_id)) or "[]")


def new_incident(connection: Connection, **fields: Any) -> Incident:
    """With an id. It is stored by `save_incident`."""
    return Incident(id=advance(connection, event_count=1).last_event, **fields)


def save_incident(connection: Connection, incident: Incident, points: Sequence[Point] = ()) -> None:
    """points: added to its trail, in place of any with the same id."""
    own = incidents.c.incident_id == incident.id
    before = connection.execute(select(incidents.c.kind, incidents.c.state).where(own)).first()
    if before is None or tuple(before) != (incident.kind, incident.state):
        incident.change = advance(connection, event_count=1).last_event if before else incident.id
        if not (before and before.state == incident.state == "muted"):
            news = "opened" if before is None else "resolved" if incident.state == "resolved" else "updated"
            outbox.post(connection, incident.change, f"incident.{news}", incident.model_dump(mode="json"))
    row = incident.model_dump(include={"change", "kind", "state", "device_id"})
    row |= {"written": time.time(), "document": incident.model_dump_json(exclude={"summary"})}
    if points or before is None:
        merged = {point.id: point for point in (*read_trail(connection, incident.id), *points)}
        trail = sorted(merged.values(), key=lambda point: (point.time, point.id))
        del trail[MOST_POINTS // 2 : -MOST_POINTS // 2]
        row["trail"] = _TRAIL.dump_json(trail).decode()
    if before:
        connection.execute(update(incidents).where(own).values(row))
    else:
        row |= {"receiver": None if incident.device_id else incident.receivers[0]}
        connection.execute(
            insert(incidents), row | {"incident_id": incident.id, "opened": incident.opened_at.timestamp()}
        )


def resolve(connection: Connection, incident: Incident, resolution: Resolution) -> None:
    incident.state, incident.resolution = "resolved", resolution
    save_incident(connection, incident)


def resolve_all(
    connection: Connection, device_id: str, resolution: Resolution, kinds: Collection[Kind] = get_args(Kind)
) -> None:
    for incident in live_incidents(connection, kinds, [device_id]):
        resolve(connection, incident, resolution)


def forget_track(connection: Connection, device_id: str, protocol: str | None) -> None:
    """Start the device's tests afresh, so that packets which have been dealt with raise nothing again."""
    own = {"device_id": device_id, "protocol": protocol}
    connection.execute(delete(tracks).filter_by(**own))
    connection.execute(delete(heard).filter_by(**own, purpose="track", incident_id=None))


def count_live(connection: Connection) -> dict[tuple[str, str], int]:
    """By kind and state."""
    groups = incidents.c.kind, incidents.c.state
    rows = connection.execute(select(*groups, func.count()).where(incidents.c.state.in_(LIVE)).group_by(*groups))
    return {(kind, state): count for kind, state, count in rows}


def prune_incidents(connection: Connection, keep_days: float) -> None:
    """A resolved incident keeps its bursts for that long, and its record until it is one of too many."""
    column = incidents.c
    resolved = select(column.incident_id).where(column.state == "resolved")
    surplus = resolved.order_by(column.incident_id.desc()).offset(MOST_RESOLVED)
    for expired in (surplus, resolved.where(column.written < time.time() - keep_days * 86400)):
        connection.execute(delete(heard).where(heard.c.incident_id.in_(expired)))
    connection.execute(delete(incidents).where(column.incident_id.in_(surplus)))
