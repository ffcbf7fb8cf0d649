"""`/identify`, `/verify` and `/scan`. The gateway calls these functions itself, with the `Call` alone."""

from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Response
from pydantic import BaseModel

from rffi_inference.burst_limit import check_packet_count
from rffi_inference.pipeline import answer, is_short
from rffi_inference.readers import Asking, GroupingReader, Reader, Step, read_short
from rffi_inference.verdict import Verdict
from rffi_radio.files.times import Timeline
from rffi_radio.samples import count_samples
from rffi_radio.settings import RadioSettings
from rffi_service.config import MEGABYTE
from rffi_service.http.call import Call
from rffi_service.http.openapi import takes_samples
from rffi_service.http.parameters import ScanOptions, VerdictOptions, VerifyOptions, parse_query
from rffi_service.http.routes.access import IdentifyCall
from rffi_service.http.stated_claims import stated_claims
from rffi_service.http.uploads import RAW, Upload, media_type, open_upload
from rffi_service.state.event_log import Origin
from rffi_service.state.recogniser import Recogniser
from rffi_service.state.worker import Worker

# A long body goes to its thread in steps that are large enough to share a network run, and bounded for a trickle.
STEP_BYTES, STEP_CHUNKS = 4 * MEGABYTE, 256

router = APIRouter(tags=["samples"])


class Verdicts(BaseModel):
    verdicts: list[Verdict]


@router.post("/identify", response_model=Verdict, **takes_samples(VerdictOptions))
async def identify(call: IdentifyCall) -> Response:
    """Give one verdict on who sent the body. Several bursts are fused, unless they come from different radios."""
    return _json(await _judge_together(call, VerdictOptions))


@router.post("/verify", response_model=Verdict, **takes_samples(VerifyOptions))
async def verify(call: IdentifyCall) -> Response:
    """Give one verdict on whether the claimed device sent the body."""
    return _json(await _judge_together(call, VerifyOptions))


@router.post("/scan", response_model=Verdicts, **takes_samples(ScanOptions))
async def scan(call: IdentifyCall) -> Response:
    """Give a verdict on each burst, in order: for batches and long recordings."""
    config = call.worker.config
    async with open_upload(call, ScanOptions, config.max_scan_mb) as (upload, options, timeline):
        origin = _origin(call, upload.settings, options, timeline)
        kind, most = (GroupingReader, config.max_bursts) if options.group else (Reader, config.max_scan_bursts)
        stated = stated_claims(options, upload)
        reader = kind(Asking(upload.settings, most, None, options.classify, True, options.decode, stated, timeline))
        return _json(b'{"verdicts":[%b]}' % await _judge(call.worker, upload, origin, reader))


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")


async def _judge_together(call: Call, kind: type[VerdictOptions]) -> bytes:
    worker, length = call.worker, call.length
    # The usual request, short and raw, needs no upload or reader. They added 5% to 18% to its processor time.
    if length and media_type(call) == RAW:
        settings, options, timeline = parse_query(call.scope["query_string"], kind)
        if is_short(length, settings):
            origin, body = _origin(call, settings, options, timeline), await call.read(length)
            asking = Asking(settings, worker.config.max_bursts, origin.claim, options.classify, timeline=timeline)
            return await worker.batcher.ask(origin, partial(read_short, asking, body))
    async with open_upload(call, kind, worker.config.max_body_mb) as (upload, options, timeline):
        origin = _origin(call, upload.settings, options, timeline)
        asking = Asking(upload.settings, worker.config.max_bursts, origin.claim, options.classify, timeline=timeline)
        return await _judge(worker, upload, origin, Reader(asking))


def _origin(call: Call, settings: RadioSettings, options: VerdictOptions, timeline: Timeline | None) -> Origin:
    claim = options.device_id if type(options) is VerifyOptions else None
    return Origin(call.scope["path"], call.holder.name, call.request_id, settings, claim, timeline)


async def _judge(worker: Worker, upload: Upload, origin: Origin, reader: Reader) -> bytes:
    """Return the verdicts, with commas between. About a millisecond of work joins a batch; more gets a thread.

    A long upload sees revocations made while it runs. It keeps the model that it started with.
    """
    settings, size = upload.settings, upload.size
    if size is not None:
        count_samples(size, settings.datatype)
        check_packet_count(size, settings, reader.asking.most)
        if is_short(size, settings) and not (reader.asking.decode or reader.needs_whole_body):
            return await worker.batcher.ask(origin, partial(reader.read, Step([await upload.read()], True)))
    with worker.long_request():
        recogniser, texts = worker.snapshots.snapshot.recognisers[settings.protocol], []
        async for step in _steps(upload, reader.needs_whole_body):
            recogniser = await worker.latest(recogniser)
            texts.append(await worker.compute(partial(_judge_step, worker, recogniser, origin, reader, step)))
            if not step.last:
                await worker.watch.keep_up()
        return b",".join(filter(None, texts))


def _judge_step(worker: Worker, recogniser: Recogniser, origin: Origin, reader: Reader, step: Step) -> bytes:
    if not (step.last or reader.asking.each_burst):
        reader.feed(step, recogniser.model)
        return b""
    question = reader.read(step, recogniser.model)
    answers = answer(recogniser.model, recogniser.gallery, [question], owners=recogniser.owners)
    return worker.record(recogniser, origin, question, answers)


async def _steps(upload: Upload, whole: bool) -> AsyncIterator[Step]:
    if whole:
        yield Step([await upload.read()], last=True)
        return
    chunks, size = [], 0
    async for chunk in upload.chunks():
        chunks.append(chunk)
        size += len(chunk)
        if size >= STEP_BYTES or len(chunks) >= STEP_CHUNKS:
            yield Step(chunks, last=False)
            chunks, size = [], 0
    yield Step(chunks, last=True)
