"""`/models`."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from rffi_radio.settings import Protocol
from rffi_service.admin import promotion
from rffi_service.http.call import Call
from rffi_service.http.openapi import BODY_REFUSALS, refusals
from rffi_service.http.routes.access import AdminCall, ReadCall
from rffi_store.bundle import Bundle

router = APIRouter(tags=["models"])


class Promotion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(
        max_length=64, description="`PROTOCOL/NUMBER`, or `PROTOCOL/starter` for the one that the package ships"
    )


class Rollback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    protocol: Protocol


@router.get("/models")
async def list_models(call: ReadCall) -> promotion.Models:
    """List the model store, with the processor that each model in use runs on."""
    worker = call.worker
    snapshot = worker.snapshots.snapshot
    serving = [recogniser.model for recogniser in snapshot.recognisers.values()]
    return await asyncio.to_thread(promotion.describe, worker.store, snapshot.active, serving)


@router.post("/models/promote", responses=refusals(*BODY_REFUSALS, 429))
async def promote(call: AdminCall, request: Promotion) -> promotion.Models:
    """Fingerprint the stored bursts with this model, then switch to it. The old model serves meanwhile."""
    worker = call.worker
    return await _switch(call, lambda: promotion.promote(worker.database, worker.store, call.actor, request.name))


@router.post("/models/rollback", responses=refusals(*BODY_REFUSALS, 409, 429))
async def roll_back(call: AdminCall, request: Rollback) -> promotion.Models:
    """Return to the model that was active before this one."""
    worker = call.worker
    return await _switch(call, lambda: promotion.roll_back(worker.database, worker.store, call.actor, request.protocol))


async def _switch(call: Call, change: Callable[[], Bundle]) -> promotion.Models:
    with call.worker.long_request():
        bundle = await call.worker.compute(change)
        await call.worker.snapshots.announce()
        await call.worker.snapshots.switched(bundle.protocol)
    return await list_models(call)
