"""SigMF recordings: a pair of files, or an archive of one pair.

Only the fields in use are checked, since recorders' files often stray from the schema elsewhere. Archives are
unpacked here in pieces, because the sigmf library holds a compressed one in memory whole.
"""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rffi_radio.errors import RadioError
from rffi_radio.files.capture import CHUNK_BYTES
from rffi_radio.files.contents import Contents, Mark, Request, known_datatype, spooled, stored
from rffi_radio.settings import RadioSettings
from rffi_radio.validation import first_fault

META, DATA = ".sigmf-meta", ".sigmf-data"
VERDICT_GENERATOR = "rffi scan"  # annotations made by it are the product's opinion, and never serve as labels
MAX_META_BYTES = 1 << 28


class Core(BaseModel):
    model_config = ConfigDict(alias_generator="core:{}".format, coerce_numbers_to_str=True)


class Header(Core):
    model_config = ConfigDict(extra="allow")

    datatype: str | None = None
    sample_rate: float | None = None
    num_channels: int = 1
    offset: int = Field(default=0, ge=0)
    trailing_bytes: int = Field(default=0, ge=0)
    dataset: str | None = None


class Tuning(Core):
    frequency: float | None = None
    header_bytes: int = Field(default=0, ge=0)


class Annotation(Core):
    sample_start: int = Field(ge=0)
    sample_count: int | None = Field(default=None, ge=0)
    label: str | None = None
    generator: str | None = None


class Metadata(BaseModel):
    header: Header = Field(alias="global")
    captures: list[Tuning] = []
    annotations: list[Annotation] = []

    @property
    def header_bytes(self) -> int:
        return self.captures[0].header_bytes if self.captures else 0


def partner(path: Path, suffix: str) -> Path:
    """Return the other file of a pair, in the letter case of this one."""
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def read_pair(request: Request) -> Contents:
    meta_path = partner(request.path, META)
    if not meta_path.is_file():
        raise RadioError("body", f"needs {meta_path.name} beside it")
    meta = _parse(meta_path.read_bytes())
    # The standard keeps a named data file in the same folder; a path here could point anywhere on the disk.
    data_path = meta_path.parent / Path(meta.header.dataset or partner(request.path, DATA)).name
    if not data_path.is_file():
        raise RadioError("body", f"needs {data_path.name} beside it")
    return _describe(_in_place(request, meta, data_path, 0, data_path.stat().st_size), meta, request)


def read_archive(request: Request) -> Contents:
    try:
        if request.path.suffix.lower() == ".zip":
            with zipfile.ZipFile(request.path) as zipped:
                meta, name = _find_pair(request, zipped.namelist(), zipped.open)
                return _describe(_unpacked(request, meta, zipped.open(name)), meta, request)
        plain = request.path.suffix.lower() == ".sigmf"
        with tarfile.open(request.path, "r:" if plain else "r:*") as archive:
            members = {}
            for member in archive:
                request.check_size(member.offset_data + member.size)
                if member.isfile() and not member.issparse():
                    members[member.name] = member
            meta, name = _find_pair(request, members, lambda name: archive.extractfile(members[name]))
            if plain:
                contents = _in_place(request, meta, request.path, members[name].offset_data, members[name].size)
            else:
                contents = _unpacked(request, meta, archive.extractfile(members[name]))
            return _describe(contents, meta, request)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError) as error:
        raise RadioError("body", f"not a whole SigMF archive ({str(error).splitlines()[0]})") from None


def _find_pair(
    request: Request, names: Iterable[str], open_: Callable[[str], IO[bytes] | None]
) -> tuple[Metadata, str]:
    names = [name for name in names if not Path(name).name.startswith(".")]  # macOS adds ._ twins
    metas = [name for name in names if name.endswith(META)]
    if len(metas) != 1:
        raise RadioError("body", f"holds {len(metas)} recordings, not one; unpack it and pass each")
    stream = open_(metas[0])
    text = stream.read(min(request.max_bytes or MAX_META_BYTES, MAX_META_BYTES)) if stream else b""
    meta = _parse(text)
    wanted = Path(meta.header.dataset or Path(metas[0]).with_suffix(DATA)).name
    for name in names:
        if Path(name).name == wanted:
            return meta, name
    raise RadioError("body", f"lacks {wanted}")


def _parse(text: bytes) -> Metadata:
    try:
        meta = Metadata.model_validate_json(text.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RadioError("body", "its SigMF metadata is not UTF-8 text") from None
    except ValidationError as error:
        field, cause = first_fault(error.errors())
        raise RadioError("body", f"SigMF metadata {field}: {cause}") from None
    if meta.header.num_channels != 1:
        raise RadioError("body", f"has {meta.header.num_channels} channels; save one on its own")
    if any(capture.header_bytes for capture in meta.captures[1:]):
        raise RadioError("body", "has headers between its samples; save the samples on their own")
    return meta


def _in_place(request: Request, meta: Metadata, path: Path, offset: int, size_bytes: int) -> Contents:
    datatype = known_datatype(request.given.get("datatype", meta.header.datatype))
    size_bytes -= meta.header_bytes + meta.header.trailing_bytes
    return stored(path, datatype, offset + meta.header_bytes, size_bytes)


def _unpacked(request: Request, meta: Metadata, stream: IO[bytes] | None) -> Contents:
    datatype = known_datatype(request.given.get("datatype", meta.header.datatype))
    pieces = iter(partial(stream.read, CHUNK_BYTES), b"") if stream else ()
    return spooled(request, pieces, datatype, meta.header_bytes, meta.header.trailing_bytes)


def _describe(contents: Contents, meta: Metadata, request: Request) -> Contents:
    extra = meta.header.model_extra or {}
    # Recorders that do not know their tuning write a frequency of 0.
    frequencies = {capture.frequency for capture in meta.captures if capture.frequency}
    if len(frequencies) > 1 and "center_frequency" not in request.given:
        raise RadioError("center_frequency", "changes during the recording; pass one (--center-frequency)")
    stated = {name: extra.get(f"rffi:{name}") for name in RadioSettings.model_fields}
    stated |= {"sample_rate": meta.header.sample_rate, "center_frequency": next(iter(frequencies), None)}
    contents.stated = {name: value for name, value in stated.items() if value is not None}
    contents.day = str(extra["rffi:day"]) if "rffi:day" in extra else None
    for note in meta.annotations:
        first = note.sample_start - meta.header.offset
        if note.label and note.generator != VERDICT_GENERATOR and 0 <= first < contents.sample_count:
            rest = contents.sample_count - first
            contents.marks.append(
                Mark(first, rest if note.sample_count is None else min(note.sample_count, rest), note.label)
            )
    contents.marks.sort()
    return contents
