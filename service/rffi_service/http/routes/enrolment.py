"""`/enroll`."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header
from pydantic import BaseModel, Field, WithJsonSchema

from rffi_inference.admission import Receipt
from rffi_inference.burst_limit import check_body, check_packet_count
from rffi_inference.members import State, standing
from rffi_inference.model import context_of
from rffi_radio.files.times import Timeline
from rffi_radio.samples import Buffer
from rffi_radio.settings import RadioSettings
from rffi_service.database.receipts import Attempt, earlier_receipt, request_digest
from rffi_service.http.call import Call
from rffi_service.http.openapi import takes_samples
from rffi_service.http.parameters import EnrollOptions
from rffi_service.http.problems import Problem
from rffi_service.http.routes.access import EnrollCall
from rffi_service.http.uploads import open_upload
from rffi_service.state.enrolling import Proposal, Request

IDEMPOTENCY_KEY = r"^[!-~]([ -~]{0,253}[!-~])?$"
# `_attempt` checks the pattern, to refuse in plain words.
IdempotencyKey = Annotated[
    str | None,
    WithJsonSchema({"type": "string", "pattern": IDEMPOTENCY_KEY}),
    Header(alias="Idempotency-Key", description="A request repeated with the same key is stored once"),
]

router = APIRouter(tags=["samples"])


class Enrolled(BaseModel):
    device_id: str
    state: State = Field(description="Under this protocol; a `pending` device needs more bursts to be accepted")
    pending_reason: str | None = Field(description="Why it cannot be accepted yet on this receiver and setting")
    enrolment_id: str = Field(description="With no new burst, that of an enrolment that holds them")
    bursts_used: int
    bursts_skipped: dict[str, int] = Field(description="By reason; `duplicate` counts copies of other bursts")
    bursts_total: int = Field(description="All that the device has under this protocol")
    model: str
    replayed: bool = Field(description="An earlier request with this Idempotency-Key had already stored the bursts")
    replaced: bool = Field(description="It retired the radio that the device had before")


@router.post("/enroll", **takes_samples(EnrollOptions, 404, 409))
async def enroll(call: EnrollCall, key: IdempotencyKey = None) -> Enrolled:
    """Add the body's bursts to a device, creating it if it is new. The answer follows the commit."""
    worker = call.worker
    with worker.long_request():
        async with open_upload(call, EnrollOptions, worker.config.max_body_mb) as (upload, options, timeline):
            check_packet_count(upload.size or 0, upload.settings, worker.config.max_bursts)
            settings, body = upload.settings, await upload.read()
        attempt = await _attempt(call, key, options, settings, body) if key else None
        async with worker.enrolling:
            receipt = await worker.read(lambda connection: earlier_receipt(connection, attempt)) if attempt else None
            receipt = receipt or await _store(call, options, settings, body, attempt, timeline)
    recogniser = worker.snapshots.snapshot.recognisers[settings.protocol]
    device = standing(recogniser.members.get(options.device_id), context_of(settings))
    return Enrolled(device_id=options.device_id, model=recogniser.model.name, **device, **receipt._asdict())


async def _attempt(call: Call, key: str, options: EnrollOptions, settings: RadioSettings, body: Buffer) -> Attempt:
    if not re.fullmatch(IDEMPOTENCY_KEY, key):
        raise Problem(422, "Idempotency-Key", "must be 1 to 255 printable ASCII characters")
    digest = partial(request_digest, options.device_id, options.group, settings, body, options.address, options.replace)
    return Attempt(key, await call.worker.compute(digest), options.replace)


async def _store(
    call: Call,
    options: EnrollOptions,
    settings: RadioSettings,
    body: Buffer,
    attempt: Attempt | None,
    timeline: Timeline | None,
) -> Receipt:
    worker = call.worker
    await worker.compute(lambda: check_body(body, settings, worker.config.max_bursts))
    recogniser = (await worker.snapshots.current()).recognisers[settings.protocol]
    request = Request(
        call.actor, "admin" in call.holder.scopes, attempt=attempt, timeline=timeline, **options.model_dump()
    )
    proposal = await worker.compute(lambda: Proposal.of(recogniser, request, body, settings))
    await worker.read(proposal.find_copies)
    receipt = await worker.change(proposal.commit)
    await worker.snapshots.learned()  # so that the caller's next verdict is the lasting one
    return receipt
