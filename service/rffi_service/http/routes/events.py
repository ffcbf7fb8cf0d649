"""`/events`."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from rffi_service.database.event_search import Event, EventFilter, find_events
from rffi_service.http.openapi import refusals
from rffi_service.http.routes.access import ReadCall
from rffi_service.incidents.senders import sender_of_event

router = APIRouter(tags=["events"])


class EventPage(BaseModel):
    events: list[Event]
    next: int | None = Field(description="On a full page: the `before`, or if that was given the `after`, of the next")


@router.get("/events", responses=refusals(422))
async def list_events(call: ReadCall, wanted: Annotated[EventFilter, Query()]) -> EventPage:
    """Page through changes and verdicts, newest first. To follow the log, pass the highest id seen as `after`."""
    await call.worker.event_log.flush()
    events = await call.worker.read(lambda connection: find_events(connection, wanted))
    for event in events:
        event.sender = sender_of_event(call.worker.snapshots.snapshot.recognisers, event)
    return EventPage(events=events, next=events[-1].id if len(events) == wanted.limit else None)
