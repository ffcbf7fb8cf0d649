"""`/devices`."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, Field, Json
from sqlalchemy import Connection, RowMapping

from rffi_inference.members import State, state_of
from rffi_radio.checks.validation import NAME_PATTERN
from rffi_radio.settings import Protocol, RadioSettings
from rffi_service.database import devices
from rffi_service.database.heard import erase_bursts
from rffi_service.database.moves import Move, Moved, move_address
from rffi_service.database.undoing import undo_enrolment
from rffi_service.http.openapi import BODY_REFUSALS, refusals
from rffi_service.http.routes.access import AddressesCall, AdminCall, ReadCall
from rffi_service.http.routes.withdrawal import withdraw
from rffi_service.incidents.resemblance import resembling
from rffi_service.state.snapshots import Snapshot

router = APIRouter(tags=["devices"])

DeviceId = Annotated[str, Path(pattern=NAME_PATTERN, max_length=128)]


class TemplateSummary(BaseModel):
    """What is known of a device under one receiver and radio setting."""

    protocol: Protocol
    receiver: str
    setting: str
    bursts: int
    frames: int = Field(description="How many of the bursts were measured as whole frames, beyond their preambles")
    pending: bool
    pending_reason: str | None = Field(description="Why no burst can be accepted against it yet")
    cfo_hz: float
    snr_db: float
    days: int = Field(description="On how many days its bursts were captured")


class Device(BaseModel):
    device_id: str
    state: State = Field(description="`pending` until some template has enough bursts, and strong enough")
    revoked: bool
    reference: bool
    labels: dict[str, str]
    addresses: list[str]
    bursts: int
    created: datetime
    last_seen: datetime | None = Field(description="When it was last accepted")
    last_score: float | None
    cfo_drift_hz: float | None = Field(description="How far its carrier then lay from its template")
    templates: list[TemplateSummary]


class EnrolmentSummary(BaseModel):
    enrolment_id: str
    created: datetime
    captured_at: datetime = Field(description="When its earliest burst was captured")
    settings: Json[RadioSettings]
    bursts_used: int
    bursts_skipped: dict[str, int]
    forced: bool
    retired: datetime | None = Field(description="When its radio was replaced")


class DeviceDetail(Device):
    enrolments: list[EnrolmentSummary]


class DevicePage(BaseModel):
    devices: list[Device]
    total: int = Field(description="On all pages")
    next: str | None = Field(description="Pass this as `after` for the next page")


@router.get("/devices", response_model=DevicePage, responses=refusals(422))
async def list_devices(
    call: ReadCall,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    after: Annotated[str, Query(pattern=r"^[A-Za-z0-9._:-]*$", max_length=128)] = "",
    search: Annotated[str, Query(pattern=r"^[^\x00]*$", max_length=128, description="Of an id, label or address")] = "",
) -> Response:
    """List devices in order of id."""
    rows, total = await call.worker.read(lambda connection: devices.list_devices(connection, after, limit + 1, search))
    snapshot = call.worker.snapshots.snapshot

    def render() -> str:
        shown = [Device(**described) for described in _describe(rows[:limit], snapshot)]
        return DevicePage(
            devices=shown, total=total, next=shown[-1].device_id if rows[limit:] else None
        ).model_dump_json()

    return Response(await call.worker.compute(render), media_type="application/json")


@router.get("/devices/{device_id}", responses=refusals(404, 422))
async def get_device(call: ReadCall, device_id: DeviceId) -> DeviceDetail:
    """Show a device, its templates and its enrolments."""
    await call.worker.event_log.flush()
    row, enrolments = await call.worker.read(
        lambda connection: (devices.get_device(connection, device_id), devices.list_enrolments(connection, device_id))
    )
    history = [EnrolmentSummary.model_validate(dict(enrolment)) for enrolment in enrolments]
    return DeviceDetail(**_describe([row], call.worker.snapshots.snapshot)[0], enrolments=history)


@router.patch("/devices/{device_id}", responses=refusals(*BODY_REFUSALS, 404, 409))
async def change_device(call: AdminCall, device_id: DeviceId, change: devices.DeviceChange) -> DeviceDetail:
    """Label, revoke or reinstate a device, set its addresses, or make it a reference."""
    await withdraw(call.worker, lambda connection: devices.change_device(connection, call.actor, device_id, change))
    return await get_device(call, device_id)


@router.delete("/devices/{device_id}", status_code=204, responses=refusals(404, 422))
async def delete_device(call: AdminCall, device_id: DeviceId) -> None:
    """Erase a device with its samples and fingerprints. Its events stay."""
    await call.worker.watch.flush()
    recognisers = call.worker.snapshots.snapshot.recognisers.values()
    alike = await call.worker.read(
        lambda connection: [burst for known in recognisers for burst in resembling(connection, known, device_id)]
    )

    def erase(connection: Connection) -> None:
        devices.delete_device(connection, call.actor, device_id)
        erase_bursts(connection, alike)

    await withdraw(call.worker, erase)
    # If a backup is in the way, the event log tries again until it has ended.
    await asyncio.to_thread(call.worker.database.scrub)
    await call.worker.snapshots.learned()


@router.delete("/devices/{device_id}/enrolments/{enrolment_id}", status_code=204, responses=refusals(404, 409, 422))
async def delete_enrolment(call: AdminCall, device_id: DeviceId, enrolment_id: DeviceId) -> None:
    """Undo one enrolment, and erase its samples."""
    await withdraw(call.worker, lambda connection: undo_enrolment(connection, call.actor, device_id, enrolment_id))
    await asyncio.to_thread(call.worker.database.scrub)
    await call.worker.snapshots.learned()


@router.post("/addresses/move", responses=refusals(*BODY_REFUSALS))
async def move(call: AddressesCall, wanted: Move) -> Moved:
    """Take an address from whichever device has it and give it to another, in one step."""
    await call.worker.watch.flush()
    return await call.worker.change(lambda connection: move_address(connection, call.actor, wanted))


def _describe(rows: list[RowMapping], snapshot: Snapshot) -> list[dict[str, Any]]:
    owned: dict[str, list[str]] = {row["device_id"]: [] for row in rows}
    for address, device_id in next(iter(snapshot.recognisers.values())).owners.items():  # every recogniser has them all
        if device_id in owned:
            owned[device_id].append(address)
    return [_summary(row, snapshot) | {"addresses": sorted(owned[row["device_id"]])} for row in rows]


def _summary(row: RowMapping, snapshot: Snapshot) -> dict[str, Any]:
    templates = [
        (protocol, template)
        for protocol, recogniser in snapshot.recognisers.items()
        if (member := recogniser.members.get(row["device_id"]))
        for template in member.templates
    ]
    shown = ("bursts", "frames", "pending", "pending_reason", "cfo_hz", "snr_db", "days")
    return {
        **row,
        "state": state_of(row["revoked"], (template for _, template in templates)),
        "bursts": sum(template.bursts for _, template in templates),
        "templates": [
            {"protocol": protocol, **template.context._asdict()} | {name: getattr(template, name) for name in shown}
            for protocol, template in templates
        ],
    }
