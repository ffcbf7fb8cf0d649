"""`/inspect`."""

from base64 import b64encode

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from rffi_inference.burst_limit import check_body, check_packet_count
from rffi_inference.enrolment import group_capture
from rffi_inference.model import Model
from rffi_inference.pipeline import find_bursts
from rffi_radio.bursts import Damage, Fault
from rffi_radio.checks.errors import RadioError
from rffi_radio.diagnosis.advice import explain
from rffi_radio.diagnosis.spectrogram import spectrogram
from rffi_radio.files import Capture
from rffi_radio.files.contents import Contents
from rffi_radio.samples import Buffer, bytes_per_sample, count_samples
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import preamble_samples
from rffi_service.http.openapi import takes_samples
from rffi_service.http.parameters import Options
from rffi_service.http.routes.access import AdminCall
from rffi_service.http.uploads import open_upload

router = APIRouter(tags=["samples"])


class InspectOptions(Options):
    first_sample: int = Field(default=0, ge=0, description="Where the spectrogram starts")
    sample_count: int | None = Field(default=None, ge=1, description="How much it covers; by default, the rest")


class Spectrogram(BaseModel):
    first_sample: int
    sample_count: int
    columns: int
    rows: int
    levels: str = Field(description="Base64: rows from the highest frequency, each byte in half dB under the peak")


class FoundBurst(BaseModel):
    start_sample: int
    snr_db: float
    cfo_hz: float
    fault: Fault | None = Field(description="Why it cannot be fingerprinted")
    damage: Damage | None = Field(description="What spoiled it, if anything did")
    group: int = Field(description="Its transmitter, as `/scan` and `/enroll` number them; -1 for a stray")


class Inspection(BaseModel):
    settings: RadioSettings = Field(description="With what the file states")
    sample_count: int
    burst_samples: int = Field(description="The length of the part of a burst that is fingerprinted")
    bandwidth_hz: float = Field(description="The signal's")
    bursts: list[FoundBurst]
    causes: list[str] = Field(description="If bursts are missing or unusable: why, likeliest first")
    spectrogram: Spectrogram


@router.post("/inspect", response_model=Inspection, **takes_samples(InspectOptions))
async def inspect(call: AdminCall) -> Response:
    """Show a capture's spectrogram and bursts, or why it has none. Nothing is judged, logged as a verdict or stored."""
    worker, most = call.worker, call.worker.config.max_bursts
    with worker.long_request():
        async with open_upload(call, InspectOptions, worker.config.max_body_mb) as (upload, options, _):
            check_packet_count(upload.size or 0, upload.settings, most)
            settings, body = upload.settings, await upload.read()
        model = worker.snapshots.snapshot.recognisers[settings.protocol].model
        text = await worker.compute(lambda: _inspect(model, body, settings, options, most).model_dump_json())
    return Response(text, media_type="application/json")


def _inspect(model: Model, body: Buffer, settings: RadioSettings, options: InspectOptions, most: int) -> Inspection:
    check_body(body, settings, most)
    capture = _as_capture(body, settings)
    picture = _draw(capture, options)
    bursts = find_bursts(model, body, settings)
    groups = group_capture(model, bursts, settings)
    found = [
        FoundBurst(
            start_sample=round(row.start_sample),
            snr_db=row.snr_db,
            cfo_hz=row.cfo_hz,
            fault=row.fault,
            damage=row.damage,
            group=group,
        )
        for row, group in zip(bursts.records(), groups.tolist(), strict=True)
    ]
    return Inspection(
        settings=settings,
        sample_count=capture.sample_count,
        burst_samples=preamble_samples(settings),
        bandwidth_hz=settings.signal_bandwidth_hz,
        bursts=found,
        causes=explain(capture, settings, [dict(burst) for burst in found]),
        spectrogram=picture,
    )


def _as_capture(body: Buffer, settings: RadioSettings) -> Capture:
    width = bytes_per_sample(settings.datatype)

    def read(first: int, count: int) -> bytes:
        return bytes(body[first * width : (first + count) * width])

    return Capture(
        "body", Contents(settings.datatype, count_samples(len(body), settings.datatype), read), dict(settings)
    )


def _draw(capture: Capture, options: InspectOptions) -> Spectrogram:
    first, rest = options.first_sample, capture.sample_count - options.first_sample
    if rest < 1:
        raise RadioError("first_sample", f"the capture has only {capture.sample_count} samples")
    count = min(options.sample_count or rest, rest)
    level = 10 * np.log10(spectrogram(capture, first, count).T[::-1] + 1e-30)
    levels = (2 * (level.max() - level)).clip(0, 255).astype(np.uint8)
    rows, columns = levels.shape
    text = b64encode(levels.tobytes()).decode()
    return Spectrogram(first_sample=first, sample_count=count, columns=columns, rows=rows, levels=text)
