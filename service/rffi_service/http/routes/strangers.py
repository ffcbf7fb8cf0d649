"""`/strangers`."""

import asyncio
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_service.database.addresses import Address
from rffi_service.database.heard import Kept, store_fingerprints
from rffi_service.http.openapi import BODY_REFUSALS, refusals
from rffi_service.http.routes.access import AdminCall, ReadCall
from rffi_service.http.routes.devices import DeviceDetail, get_device
from rffi_service.http.routes.incidents import Number
from rffi_service.incidents import strangers
from rffi_service.reporting.errors import NotFound
from rffi_service.state.worker import Worker

router = APIRouter(tags=["gallery"])


class Strangers(BaseModel):
    strangers: list[strangers.Stranger]


class StrangerFilter(BaseModel):
    """Keeps the strangers that sent such a burst. A verdict's time and offset pick out its sender."""

    model_config = ConfigDict(extra="forbid")

    address: Address | None = None
    heard_at: AwareDatetime | None = Field(None, description="Its capture time, within 2 s")
    cfo_hz: float | None = Field(None, allow_inf_nan=False, description="Its carrier offset, within 1 Hz")

    def admits(self, burst: Kept) -> bool:
        return (
            self.address in (None, burst.address)
            and (self.heard_at is None or abs(self.heard_at.timestamp() - burst.captured) < SAME_PACKET_S)
            and (self.cfo_hz is None or abs(self.cfo_hz - float(burst.fingerprint.cfo_hz[0])) < 1)
        )


@router.get("/strangers", responses=refusals(422))
async def list_strangers(call: ReadCall, wanted: Annotated[StrangerFilter, Query()]) -> Strangers:
    """Group the stored bursts that no enrolment knows by transmitter, busiest first."""
    found = [group.stranger for group in await _groups(call.worker) if any(map(wanted.admits, group.bursts))]
    return Strangers(strangers=sorted(found, key=lambda stranger: -stranger.bursts))


@router.post("/strangers/{stranger_id}/enroll", responses=refusals(*BODY_REFUSALS, 404, 409))
async def enroll_stranger(call: AdminCall, stranger_id: Number, request: strangers.Adoption) -> DeviceDetail:
    """Enrol a stranger from its stored bursts."""
    worker = call.worker
    async with worker.enrolling:
        groups = await _groups(worker)
        group = next((one for one in groups if any(burst.burst_id == stranger_id for burst in one.bursts)), None)
        if group is None:
            raise NotFound("id", "no stranger has this id; list them again")
        known = worker.snapshots.snapshot.recognisers[group.stranger.protocol]
        await worker.change(lambda connection: strangers.enrol_stranger(connection, call.actor, known, group, request))
    await worker.snapshots.learned()
    return await get_device(call, request.device_id)


async def _groups(worker: Worker) -> list[strangers.Group]:
    def find() -> Iterator[strangers.Group]:
        for known in worker.snapshots.snapshot.recognisers.values():
            with worker.database.read() as connection:
                stored = strangers.read_strangers(connection, known)
            if any(one.recomputed for one in stored):
                with worker.database.write() as connection:
                    store_fingerprints(connection, known.model, stored)
            yield from strangers.recurring_strangers(known, stored)

    await worker.watch.flush()
    return await asyncio.to_thread(list, find())
