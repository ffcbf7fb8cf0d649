"""SigMF recordings: their metadata, and a pair of files.

Only the fields in use are checked, since recorders' files often stray from the schema elsewhere.
"""

import codecs
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError
from pydantic.dataclasses import dataclass

from rffi_radio.checks.errors import RadioError
from rffi_radio.checks.validation import first_fault
from rffi_radio.files.contents import Contents, Mark, Request, known_datatype, spooled, stored
from rffi_radio.files.times import Stamp, read_time
from rffi_radio.files.tunings import Tuning
from rffi_radio.files.unpacking import file_pieces
from rffi_radio.settings import RadioSettings

META, DATA = ".sigmf-meta", ".sigmf-data"
VERDICT_GENERATOR = "rffi scan"  # annotations made by it are the product's opinion, and never serve as labels
MAX_META_BYTES = 8 << 20  # about 30,000 annotations, as `rffi scan` writes them
# A parsed value takes up to 320 bytes however few it was written in, so their number is limited too.
META_BYTES_PER_VALUE = 32
CORE = ConfigDict(alias_generator="core:{}".format, coerce_numbers_to_str=True)


class Header(BaseModel):
    model_config = CORE | ConfigDict(extra="allow")

    datatype: str | None = None
    sample_rate: float | None = None
    num_channels: int = 1
    offset: NonNegativeInt = 0
    trailing_bytes: NonNegativeInt = 0
    dataset: str | None = None
    sha512: Any = None  # recorders leave it empty, or write a placeholder


# There may be very many of these two, and a class with slots takes a tenth of a model's memory.
@dataclass(slots=True, config=CORE)
class Segment:
    frequency: float | None = None
    header_bytes: NonNegativeInt = 0
    # Any value passes for these two: a time that cannot be read must not make the samples unusable.
    sample_start: Any = 0
    datetime: Any = None


@dataclass(slots=True, config=CORE)
class Annotation:
    sample_start: NonNegativeInt
    sample_count: NonNegativeInt | None = None
    label: str | None = None
    generator: str | None = None


class Metadata(BaseModel):
    header: Header = Field(alias="global")
    captures: Annotated[list[Segment], Field(fail_fast=True)] = []
    annotations: Annotated[list[Annotation], Field(fail_fast=True)] = []

    @property
    def header_bytes(self) -> int:
        return self.captures[0].header_bytes if self.captures else 0

    @property
    def checksum(self) -> str | None:
        stated = self.header.sha512
        return (
            stated.lower()
            if isinstance(stated, str) and re.fullmatch("[0-9a-fA-F]{128}", stated) and int(stated, 16)
            else None
        )


def partner(path: Path, suffix: str) -> Path:
    """Return the other file of a pair, in the letter case of this one."""
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def read_pair(request: Request) -> Contents:
    meta_path = partner(request.path, META)
    if not meta_path.is_file():
        raise RadioError("body", f"needs {meta_path.name} beside it")
    check_metadata_size(request, meta_path.stat().st_size)
    meta = parse(request, meta_path.read_bytes())
    # The standard keeps a named data file in the same folder; a path here could point anywhere on the disk.
    data_path = meta_path.parent / Path(meta.header.dataset or partner(request.path, DATA)).name
    if len(os.fsencode(data_path.name)) > 255 or not data_path.is_file():
        raise RadioError("body", f"needs {data_path.name[:255]} beside it")
    return in_place(request, meta, data_path, 0, data_path.stat().st_size)


def _metadata_limit(request: Request) -> int | None:
    """A user's own long recording may have any number of annotations, as long as they are not a disguised bulk."""
    if request.is_upload:
        return MAX_META_BYTES
    is_packed = request.path.suffix.lower() not in (META, DATA, ".sigmf")
    return max(MAX_META_BYTES, request.path.stat().st_size) if is_packed else None


def check_metadata_size(request: Request, size_bytes: int) -> None:
    if (limit := _metadata_limit(request)) and size_bytes > limit:
        raise _too_much(f"{limit >> 20} MB")


def _too_much(limit: str) -> RadioError:
    advice = "remove annotations, or give the unpacked pair to the rffi command"
    return RadioError("body", f"its SigMF metadata is over the limit of {limit}; {advice}")


def parse(request: Request, text: bytes) -> Metadata:
    if (limit := _metadata_limit(request)) and sum(map(text.count, b",[{")) > limit // META_BYTES_PER_VALUE:
        raise _too_much(f"{limit // META_BYTES_PER_VALUE:,} values")
    try:
        text.decode()
        meta = Metadata.model_validate_json(text.removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError:
        raise RadioError("body", "its SigMF metadata is not UTF-8 text") from None
    except ValidationError as error:
        field, cause = first_fault(error.errors(include_input=False))
        raise RadioError("body", f"SigMF metadata {field}: {cause}") from None
    if meta.header.num_channels != 1:
        raise RadioError("body", f"has {meta.header.num_channels} channels; save one on its own")
    if any(capture.header_bytes for capture in meta.captures[1:]):
        raise RadioError("body", "has headers between its samples; save the samples on their own")
    return meta


def in_place(request: Request, meta: Metadata, path: Path, offset: int, size_bytes: int) -> Contents:
    datatype = known_datatype(request.given.get("datatype", meta.header.datatype))
    samples_bytes = size_bytes - meta.header_bytes - meta.header.trailing_bytes
    contents = stored(path, datatype, offset + meta.header_bytes, samples_bytes)
    if meta.checksum:
        contents.verify = partial(_verify, request, meta, path, offset, size_bytes)
    return _describe(contents, meta)


def _verify(request: Request, meta: Metadata, path: Path, offset: int, size_bytes: int) -> None:
    try:
        for _ in _checked(file_pieces(path, offset, size_bytes), meta):
            pass
    except RadioError as error:
        raise RadioError(error.field, f"{request.path.name}: {error.cause}") from None


def _checked(pieces: Iterable[bytes], meta: Metadata) -> Iterator[bytes]:
    digest = hashlib.sha512()
    for piece in pieces:
        digest.update(piece)
        yield piece
    if digest.hexdigest() != meta.checksum:
        raise RadioError("body", "its samples do not match its core:sha512; copy it again, or remove that field")


def unpacked(request: Request, meta: Metadata, pieces: Iterable[bytes]) -> Contents:
    datatype = known_datatype(request.given.get("datatype", meta.header.datatype))
    pieces = _checked(pieces, meta) if meta.checksum else pieces
    return _describe(spooled(request, pieces, datatype, meta.header_bytes, meta.header.trailing_bytes), meta)


def _stamps(meta: Metadata, sample_count: int) -> Iterator[Stamp]:
    for capture in meta.captures:
        time_s = read_time(capture.datetime, unstated_zone="Z")  # SigMF's times are in UTC
        if time_s is not None and isinstance(capture.sample_start, int | float):
            first = max(0, capture.sample_start - meta.header.offset)
            if first < sample_count:
                yield Stamp(int(first), time_s)


def _frequencies(meta: Metadata, sample_count: int) -> dict[int, float]:
    """Each new tuning, by the sample from which it holds. Recorders that do not know theirs write 0."""
    tuned = [(capture.sample_start, capture.frequency) for capture in meta.captures if capture.frequency]
    if len({frequency for _, frequency in tuned}) < 2:
        return {0: tuned[0][1]} if tuned else {}
    if not all(isinstance(start, int | float) and abs(start) < 2**63 for start, _ in tuned):
        raise RadioError("body", "is retuned, and a core:sample_start that says where is not a number")
    changes, last = {}, None
    for start, frequency in sorted({max(0, int(at) - meta.header.offset): hz for at, hz in tuned}.items()):
        if frequency != last and start < sample_count:
            changes[start] = last = frequency
    return changes


def _describe(contents: Contents, meta: Metadata) -> Contents:
    extra = meta.header.model_extra or {}
    frequencies = _frequencies(meta, contents.sample_count)
    first_hz = next(iter(frequencies.values()), None)
    if first_hz and len(frequencies) > 1:
        moves = (Tuning(sample, frequency - first_hz) for sample, frequency in frequencies.items())
        contents.tunings += tuple(moves)[1:]
    stated = {name: extra.get(f"rffi:{name}") for name in RadioSettings.model_fields}
    stated |= {"sample_rate": meta.header.sample_rate, "center_frequency": first_hz}
    contents.stated = {name: value for name, value in stated.items() if value is not None}
    contents.day = str(extra["rffi:day"]) if "rffi:day" in extra else None
    contents.stamps = tuple(sorted(_stamps(meta, contents.sample_count)))
    for note in meta.annotations:
        first = note.sample_start - meta.header.offset
        if note.label and note.generator != VERDICT_GENERATOR and 0 <= first < contents.sample_count:
            rest = contents.sample_count - first
            contents.marks.append(
                Mark(first, rest if note.sample_count is None else min(note.sample_count, rest), note.label)
            )
    contents.marks.sort()
    return contents
