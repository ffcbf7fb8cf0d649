"""`/receivers`."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from rffi_matching.watch.cadence import Cadence
from rffi_radio.settings import Protocol
from rffi_service.database.incidents import live_incidents
from rffi_service.database.watch_tables import receiver_presence
from rffi_service.http.routes.access import ReadCall

router = APIRouter(tags=["gallery"])


class Receiver(BaseModel):
    """What one receiver can recognise under one radio setting."""

    protocol: Protocol
    receiver: str
    setting: str
    enrolled: int = Field(description="Devices that were enrolled on it")
    recognised: int = Field(description="Those, and the devices that are carried over from other receivers")
    calibrated: bool = Field(description="It recognises every device that any receiver has enrolled under this setting")
    offset_ppm: float | None = Field(description="How far it has drifted, as tracked from reference devices")


class Sensor(BaseModel):
    """A receiver that has sent bursts for a verdict, whether or not anything is enrolled on it."""

    receiver: str
    state: Literal["ok", "silent", "changed"]
    incident_id: int | None = Field(description="The unresolved incident behind that state")
    bursts: int
    last_heard: datetime = Field(description="By its own capture times")
    last_received: datetime = Field(description="By the service's clock")


class Receivers(BaseModel):
    receivers: list[Receiver]
    sensors: list[Sensor]


@router.get("/receivers")
async def list_receivers(call: ReadCall) -> Receivers:
    """List what each receiver can recognise under each radio setting, and the state of each that sends traffic."""
    await call.worker.event_log.flush()
    await call.worker.watch.flush()
    enrolled = [
        Receiver(protocol=known.model.protocol, offset_ppm=known.offsets.get(entry.receiver), **entry._asdict())
        for known in call.worker.snapshots.snapshot.recognisers.values()
        for entry in known.gallery.receivers()
    ]
    return Receivers(receivers=enrolled, sensors=await call.worker.read(_sensors))


def _sensors(connection: Connection) -> list[Sensor]:
    live = sorted(live_incidents(connection, ["receiver_changed", "receiver_silent"]), key=lambda one: one.kind)
    troubles, sensors = {one.receivers[0]: one for one in live}, []
    for row in connection.execute(select(receiver_presence).order_by("receiver")):
        trouble = troubles.get(row.receiver)
        state = {
            "state": trouble.kind.removeprefix("receiver_") if trouble else "ok",
            "incident_id": trouble and trouble.id,
        }
        times = {"last_heard": Cadence(*row.cadence).last_s, "last_received": row.received}
        sensors.append(Sensor.model_validate({"receiver": row.receiver, "bursts": row.bursts} | state | times))
    return sensors
