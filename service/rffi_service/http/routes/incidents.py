"""`/incidents` and `/survey`."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from rffi_service.database.event_search import Sender
from rffi_service.database.incident_records import Incident, IncidentDetail
from rffi_service.database.incidents import IncidentFilter, find_incidents, get_detail
from rffi_service.http.openapi import BODY_REFUSALS, refusals
from rffi_service.http.routes.access import AdminCall, ReadCall
from rffi_service.incidents.senders import sender_of_incident
from rffi_service.incidents.survey import Survey, survey
from rffi_service.incidents.triage import Triage, triage

router = APIRouter(tags=["incidents"])

Number = Annotated[int, Path(ge=0, le=2**53)]


class IncidentPage(BaseModel):
    incidents: list[Incident]
    next: int | None = Field(
        description="On a full page: the next one's `before`, or its `changed_after` if that was given"
    )


@router.get("/incidents", responses=refusals(422))
async def list_incidents(call: ReadCall, wanted: Annotated[IncidentFilter, Query()]) -> IncidentPage:
    """Page through incidents, newest first. To follow them, pass the highest `change` seen as `changed_after`."""
    await call.worker.watch.flush()
    found = await call.worker.read(lambda connection: find_incidents(connection, wanted))
    if len(found) < wanted.limit:
        return IncidentPage(incidents=found, next=None)
    return IncidentPage(incidents=found, next=found[-1].id if wanted.changed_after is None else found[-1].change)


@router.get("/incidents/{incident_id}", responses=refusals(404, 422))
async def get_incident(call: ReadCall, incident_id: Number) -> IncidentDetail:
    """Show an incident, with the scores and offsets of the owner's packets and of the other radio's over time."""
    await call.worker.watch.flush()
    return await call.worker.read(lambda connection: get_detail(connection, incident_id))


@router.get("/incidents/{incident_id}/sender", responses=refusals(404, 422))
async def identify_sender(call: ReadCall, incident_id: Number) -> Sender:
    """Say who sent an incident's packets, by identifying its stored bursts against the whole gallery."""
    incident, recognisers = await get_incident(call, incident_id), call.worker.snapshots.snapshot.recognisers
    return await call.worker.read(lambda connection: sender_of_incident(connection, recognisers, incident))


@router.patch("/incidents/{incident_id}", responses=refusals(*BODY_REFUSALS, 404, 409))
async def triage_incident(call: AdminCall, incident_id: Number, step: Triage) -> IncidentDetail:
    """Acknowledge, mute, resolve or reopen an incident."""
    worker = call.worker
    await worker.watch.flush()
    recognisers = worker.snapshots.snapshot.recognisers
    await worker.change(lambda connection: triage(connection, call.actor, recognisers, incident_id, step))
    await worker.snapshots.learned()
    return await get_incident(call, incident_id)


@router.get("/survey")
async def survey_fleet(call: ReadCall) -> Survey:
    """Say which devices each receiver hears well enough to protect, and how many false alarms a day to expect."""
    await call.worker.watch.settled()
    recognisers = (await call.worker.snapshots.current()).recognisers
    return await call.worker.read(lambda connection: survey(connection, recognisers))
