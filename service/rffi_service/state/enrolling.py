"""How bursts are stored in the database: from HTTP, and from commands that write to the data folder."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from rffi_inference.admission import Admission, Receipt
from rffi_inference.enrolment import pick_bursts
from rffi_inference.members import StoredEnrolment
from rffi_matching.gallery import Gallery
from rffi_radio.files.times import Timeline
from rffi_radio.samples import Buffer
from rffi_radio.settings import RadioSettings
from rffi_service.database.addresses import check_free
from rffi_service.database.enrolments import add_enrolment, device_exists, note_repeat, read_enrolments, retire
from rffi_service.database.events import Actor, read_mark
from rffi_service.database.incident_records import OTHER_RADIO
from rffi_service.database.incidents import forget_track, resolve_all
from rffi_service.database.receipts import Attempt, earlier_receipt
from rffi_service.reporting.errors import NotPermitted
from rffi_service.state.recogniser import Recogniser


class Request(NamedTuple):
    actor: Actor
    admin: bool  # has the `admin` scope, or can write to the data folder
    device_id: str
    force: bool = False
    replace: bool = False
    group: int | None = None
    address: str | None = None
    attempt: Attempt | None = None
    timeline: Timeline | None = None


@dataclass
class Proposal:
    """An `Admission`, with the caller's permissions and the database's transactions around it."""

    recogniser: Recogniser
    request: Request
    admission: Admission

    @classmethod
    def of(cls, recogniser: Recogniser, request: Request, body: Buffer, settings: RadioSettings) -> "Proposal":
        if request.replace and not request.admin:
            raise NotPermitted("replace", "replacing a device's radio needs a key with the `admin` scope")
        if request.address:
            check_free(request.address, recogniser.owners.get(request.address), request.device_id)
        model, force = recogniser.model, request.force
        picked = pick_bursts(model, body, settings, force=force, group=request.group, timeline=request.timeline)
        return cls(recogniser, request, Admission(model, request.device_id, picked, force, request.replace))

    def find_copies(self, connection: Connection) -> list[StoredEnrolment]:
        """Return the device's enrolments, after looking for these bursts in those that are new since the last call.

        Call it before the write transaction too, so that a long search holds up no other writer.
        """
        stored = list(read_enrolments(connection, self.recogniser.model, [self.request.device_id]))
        self.admission.holders(stored)
        return stored

    def commit(self, connection: Connection) -> Receipt:
        """Check the bursts against the gallery as this write transaction sees it, and store those that are new."""
        request = self.request
        if receipt := earlier_receipt(connection, request.attempt):
            return receipt
        exists, stored = device_exists(connection, request.device_id), self.find_copies(connection)
        if exists and request.force and not (request.admin or self.admission.repeats_forced(stored)):
            cause = f"{request.device_id} is enrolled, so forcing needs a key with the `admin` scope"
            raise NotPermitted("force", cause)

        def gallery() -> Gallery:
            return self.recogniser.advanced(connection, read_mark(connection)).gallery

        new, retired, repeat = self.admission.plan(stored, gallery, exists=exists, admin=request.admin)
        if retired:
            retire(connection, retired)
            resolve_all(connection, request.device_id, "replaced", OTHER_RADIO)
            forget_track(connection, request.device_id, self.recogniser.model.protocol)
        actor, device_id, address = request.actor, request.device_id, request.address
        if repeat:
            return note_repeat(connection, actor, device_id, new, repeat, address)
        checksum, attempt = self.recogniser.model.checksum, request.attempt
        return add_enrolment(
            connection, actor, device_id, new, checksum, request.force, attempt, address, bool(retired)
        )
