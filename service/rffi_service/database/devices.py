"""Devices: their labels and flags, when each was last accepted, and erasure."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StrictBool
from sqlalchemy import Connection, RowMapping, Text, bindparam, cast, delete, func, or_, select, update

from rffi_service.database.addresses import MOST_ADDRESSES, Address, read_addresses, set_addresses
from rffi_service.database.events import Actor, ChangeKind, record_change
from rffi_service.database.incidents import resolve_all
from rffi_service.database.receivers import forget_untracked_offsets
from rffi_service.database.tables import addresses, devices, enrolments
from rffi_service.database.watch_tables import heard, learners
from rffi_service.database.withdrawals import event_details, read_replacements
from rffi_service.reporting.errors import Invalid, NotFound

MOST_LABELS = 32

LabelName = Annotated[str, Field(min_length=1, max_length=128)]
LabelValue = Annotated[str, Field(max_length=1024)]
Labels = dict[LabelName, LabelValue]


class DeviceChange(BaseModel):
    """What is left out, or null, stays as it is."""

    model_config = ConfigDict(extra="forbid")

    labels: Labels | None = Field(None, max_length=MOST_LABELS, description="Free text; replaces all labels")
    label_changes: dict[LabelName, LabelValue | None] | None = Field(
        None, max_length=2 * MOST_LABELS, description="Sets these labels, or with null removes them, and keeps the rest"
    )
    revoked: StrictBool | None = Field(None, description="A revoked device is still recognised, and is rejected")
    reference: StrictBool | None = Field(None, description="Track each receiver's drift from this device's bursts")
    addresses: list[Address] | None = Field(
        None, max_length=MOST_ADDRESSES, description="MAC addresses, DevAddrs and DevEUIs; replaces all addresses"
    )


class Sighting(NamedTuple):
    last_seen: float
    last_score: float
    cfo_drift_hz: float | None


class DeviceRows(NamedTuple):
    page: list[RowMapping]
    total: int  # on all pages


def get_device(connection: Connection, device_id: str) -> RowMapping:
    row = connection.execute(select(devices).where(devices.c.device_id == device_id)).mappings().first()
    if row is None:
        raise NotFound("device_id", f"{device_id} is not enrolled")
    return row


def list_devices(connection: Connection, after: str, limit: int, search: str) -> DeviceRows:
    """Return one page in order of id, and how many devices match in all."""
    texts = (devices.c.device_id, cast(devices.c.labels, Text))
    owners = select(addresses.c.device_id).where(addresses.c.address.icontains(search, autoescape=True))
    found = or_(*(text.icontains(search, autoescape=True) for text in texts), devices.c.device_id.in_(owners))
    matching = [found] if search else []
    page = select(devices).where(*matching, devices.c.device_id > after).order_by(devices.c.device_id).limit(limit)
    total = connection.execute(select(func.count()).select_from(devices).where(*matching)).scalar_one()
    return DeviceRows(list(connection.execute(page).mappings()), total)


def list_enrolments(connection: Connection, device_id: str) -> list[RowMapping]:
    captured_at = func.coalesce(enrolments.c.captured, enrolments.c.created).label("captured_at")
    query = select(enrolments, captured_at).where(enrolments.c.device_id == device_id).order_by(enrolments.c.created)
    return list(connection.execute(query).mappings())


def change_device(connection: Connection, actor: Actor, device_id: str, change: DeviceChange) -> None:
    device = get_device(connection, device_id)
    given = change.model_dump(exclude_none=True, exclude={"addresses", "label_changes"})
    if change.label_changes:
        merged = given.get("labels", device["labels"]) | change.label_changes
        given["labels"] = {name: value for name, value in merged.items() if value is not None}
        if len(given["labels"]) > MOST_LABELS:
            raise Invalid("labels", f"a device has at most {MOST_LABELS}")
    values: dict[str, Any] = {name: value for name, value in given.items() if value != device[name]}
    if values:
        connection.execute(update(devices).where(devices.c.device_id == device_id).values(values))
    if change.addresses is not None and set(change.addresses) != set(read_addresses(connection, device_id)):
        values["addresses"] = sorted(set(change.addresses))
        set_addresses(connection, device_id, values["addresses"])
    if not values:
        return
    if values.get("reference") is False or (device["reference"] and change.revoked):
        forget_untracked_offsets(connection)
    kind: ChangeKind = "device_updated"
    if "revoked" in values:
        kind = "device_revoked" if change.revoked else "device_reinstated"
    record_change(connection, actor, kind, device_id, **values)


def delete_device(connection: Connection, actor: Actor, device_id: str) -> None:
    """Its addresses, enrolments, bursts and fingerprints go with it. The event keeps what a restore must not undo."""
    device = get_device(connection, device_id)
    details = event_details(read_replacements(connection, device_id))
    connection.execute(delete(devices).where(devices.c.device_id == device_id))
    connection.execute(delete(heard).filter_by(learner=device_id))
    connection.execute(delete(learners).filter_by(device_id=device_id))
    resolve_all(connection, device_id, "deleted")
    if device["reference"]:
        forget_untracked_offsets(connection)
    record_change(connection, actor, "device_deleted", device_id, revoked=device["revoked"], **details)


def note_sightings(connection: Connection, sightings: Mapping[str, Sighting]) -> None:
    """Keep the latest, whichever worker writes last."""
    later = func.coalesce(devices.c.last_seen, devices.c.created) <= bindparam("at")
    rows = [{"seen": device_id, "at": s.last_seen, **s._asdict()} for device_id, s in sightings.items()]
    connection.execute(update(devices).where(devices.c.device_id == bindparam("seen"), later), rows)
