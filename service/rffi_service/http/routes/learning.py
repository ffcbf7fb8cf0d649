"""`/learning`."""

import asyncio

from fastapi import APIRouter

from rffi_service.database import learning
from rffi_service.http.openapi import BODY_REFUSALS, refusals
from rffi_service.http.routes.access import AdminCall, ReadCall

router = APIRouter(tags=["learning"])


@router.post("/learning", responses=refusals(*BODY_REFUSALS, 409))
async def start_learning(call: AdminCall, inventory: learning.Inventory) -> learning.Period:
    """Open a period in which decoded frames from the listed addresses are held, and at whose end they are enrolled."""
    await call.worker.change(lambda connection: learning.open_period(connection, call.actor, inventory))
    return await call.worker.read(learning.read_period)


@router.get("/learning", responses=refusals(404))
async def show_learning(call: ReadCall) -> learning.Period:
    """Show the latest period's progress, and what became of each device."""
    await call.worker.watch.settled()
    return await call.worker.read(learning.read_period)


@router.post("/learning/finish", responses=refusals(404))
async def finish_learning(call: AdminCall) -> learning.Period:
    """End the period now, and enrol what it has heard."""
    await call.worker.watch.flush()
    await call.worker.change(lambda connection: learning.stop_listening(connection, call.actor))
    return await show_learning(call)


@router.delete("/learning", status_code=204)
async def cancel_learning(call: AdminCall) -> None:
    """End the period, and erase what it holds."""
    await call.worker.change(lambda connection: learning.end_period(connection, call.actor, "cancelled"))
    await asyncio.to_thread(call.worker.database.scrub)
