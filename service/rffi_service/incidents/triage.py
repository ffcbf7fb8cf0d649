"""What an operator can say of an incident, and what follows from it."""

from collections.abc import Mapping
from itertools import compress
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator
from sqlalchemy import Connection, insert, select

from rffi_inference.admission import Admission
from rffi_inference.enrolment import EnrolmentConflict
from rffi_matching.templates import ENOUGH_BURSTS
from rffi_matching.watch.two_radios import sort_out
from rffi_service.database.devices import get_device
from rffi_service.database.enrolments import read_enrolments, retire
from rffi_service.database.events import Actor, read_mark, record_change, record_event
from rffi_service.database.heard import Kept, as_enrolment, enrol_kept, read_kept
from rffi_service.database.incident_records import OTHER_RADIO, Incident, State
from rffi_service.database.incidents import forget_track, get_incident, live_incidents, save_incident
from rffi_service.database.undoing import reinstate_enrolments, remove_enrolments
from rffi_service.database.watch_tables import heard, tracks
from rffi_service.incidents.track import TRACK
from rffi_service.incidents.vouching import comparer_for, strongest_first, unscored, vouched
from rffi_service.reporting.errors import Conflict, Invalid
from rffi_service.state.recogniser import Recogniser


class Triage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: State | None = Field(None, description="`open` on a resolved incident undoes whatever that enrolled")
    resolution: Literal["attack", "genuine", "replaced", "dismissed"] | None = Field(
        None, description="Resolves it. `genuine` adds its bursts to the device; `replaced` makes them its new radio"
    )
    note: str | None = Field(None, max_length=1024, pattern=r"^[^\x00]*$")
    force: StrictBool = Field(False, description="Enrol its bursts despite a conflict")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.resolution and self.state not in (None, "resolved"):
            raise ValueError("a resolution needs the state `resolved`")
        self.state = "resolved" if self.resolution else self.state
        return self


def triage(
    connection: Connection, actor: Actor, recognisers: Mapping[str, Recogniser], incident_id: int, step: Triage
) -> None:
    """The same step again changes nothing."""
    incident = get_incident(connection, incident_id)
    before, state = incident.model_copy(), step.state or incident.state
    if incident.state == state == "resolved" and step.resolution not in (None, incident.resolution):
        raise Conflict("resolution", f"it is resolved as {incident.resolution}: open it again first")
    if incident.state == "resolved" != state:
        _reopen(connection, actor, incident)
    elif incident.state != "resolved" == state:
        incident.resolution = step.resolution or "dismissed"
        if incident.resolution in ("genuine", "replaced") and incident.kind in OTHER_RADIO:
            known = recognisers[incident.protocol or ""]
            _enrol(connection, actor, known.advanced(connection, read_mark(connection)), incident, step.force)
        elif incident.resolution == "replaced" and incident.device_id:
            raise Invalid("resolution", f"an incident of the kind {incident.kind} has no other radio to enrol")
        if incident.device_id and incident.protocol:
            _start_afresh(connection, incident.device_id, incident.protocol, incident)
    incident.state, incident.note = state, incident.note if step.note is None else step.note
    if incident != before:
        save_incident(connection, incident)
        details = incident.model_dump(include={"state", "resolution", "note", "enrolments"})
        record_event(connection, actor, "incident_triaged", incident.device_id, incident_id=incident.id, **details)


def _start_afresh(connection: Connection, device_id: str, protocol: str, incident: Incident) -> None:
    """The device's habits are kept, unless its template has changed."""
    own = {"device_id": device_id, "protocol": protocol}
    document = connection.scalar(select(tracks.c.document).filter_by(**own))
    forget_track(connection, device_id, protocol)
    if document and not incident.enrolments:
        track = TRACK.validate_json(document).cleared(usual=incident.resolution != "attack")
        connection.execute(insert(tracks), own | {"document": TRACK.dump_json(track).decode()})


def _enrol(connection: Connection, actor: Actor, known: Recogniser, incident: Incident, force: bool) -> None:
    model, device_id, replace = known.model, incident.device_id or "", incident.resolution == "replaced"
    get_device(connection, device_id)
    if not (bursts := read_kept(connection, model, heard.c.incident_id == incident.id)):
        raise Conflict("resolution", "it has no stored bursts to enrol")
    if not force:
        bursts = _of_one_radio(known, device_id, bursts)
    best = strongest_first(bursts)[0]
    if replace:
        if len(best) < ENOUGH_BURSTS and not force:
            lacking = f"it has {len(best)} of the {ENOUGH_BURSTS} bursts that the new radio needs to be recognised"
            raise Conflict("resolution", f"{lacking}: wait for more, or force it", kind="too_few")
        stored = list(read_enrolments(connection, model, [device_id]))
        clearest = as_enrolment(connection, best)
        plan = Admission(model, device_id, clearest, force, True).plan(stored, lambda: known.gallery, exists=True)
        if plan.retired:
            retire(connection, plan.retired)
        incident.retired = sorted(plan.retired)
    incident.enrolments = enrol_kept(connection, actor, model, device_id, bursts, forced=True, replaced=replace)


def _of_one_radio(known: Recogniser, device_id: str, bursts: list[Kept]) -> list[Kept]:
    """An incident gathers whatever is not the owner's, which may be a new radio and a spoofer too."""
    found = sort_out(known.model.calibration, {device_id: unscored(bursts)})[device_id]
    if found.minority or not found.usual.any():
        cause = "its packets come from more than one radio: enrol the right one as a stranger, or force it"
        raise EnrolmentConflict("several_transmitters", cause)
    usual = list(compress(bursts, found.usual))
    return vouched(known, comparer_for(known, {}), device_id, usual, same_radio=False, force=False)


def _reopen(connection: Connection, actor: Actor, incident: Incident) -> None:
    device_id, kinds = incident.device_id, OTHER_RADIO if incident.kind in OTHER_RADIO else [incident.kind]
    if incident.resolution == "deleted":
        raise Conflict("state", "its device has been deleted")
    if device_id and (incident.enrolments or incident.retired):
        reinstate_enrolments(connection, device_id, incident.retired, incident.enrolments)
        remove_enrolments(connection, device_id, incident.enrolments)
        undone = {"enrolment_ids": incident.enrolments, "reinstated": incident.retired}
        record_change(connection, actor, "enrolment_undone", device_id, **undone)
    elif device_id and (later := live_incidents(connection, kinds, [device_id])):
        raise Conflict("state", f"the incident {later[0].id} has taken its place")
    incident.resolution, incident.enrolments, incident.retired = None, [], []
