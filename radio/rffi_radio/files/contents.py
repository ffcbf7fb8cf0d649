"""What each format's reader returns: where the samples are, and what the file says about them."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rffi_radio.checks.errors import RadioError
from rffi_radio.files.times import Stamp
from rffi_radio.files.tunings import Tuning
from rffi_radio.samples import FORMATS, bytes_per_sample
from rffi_radio.settings import Datatype


class Mark(NamedTuple):
    """A stretch of samples that the file labels with a device."""

    first: int
    count: int  # type: ignore[assignment]
    label: str


class Request(NamedTuple):
    """A file to read, the settings that the user gave, and how many bytes its samples may unpack to."""

    path: Path
    given: Mapping[str, object]
    max_bytes: int | None = None

    @property
    def is_upload(self) -> bool:
        """Someone else's file, which also gets the fixed limits on metadata, dictionaries and text."""
        return self.max_bytes is not None

    def check_size(self, size_bytes: int) -> None:
        if self.max_bytes is not None and size_bytes > self.max_bytes:
            raise RadioError("body", f"unpacks to more than the limit of {self.max_bytes} bytes")


@dataclass
class Contents:
    datatype: Datatype
    sample_count: int
    read: Callable[[int, int], bytes]  # (first sample, count) -> bytes in `datatype`
    stated: dict[str, object] = field(default_factory=dict)  # the radio settings that the file holds
    marks: list[Mark] = field(default_factory=list)
    day: str | None = None
    stamps: tuple[Stamp, ...] = ()  # the times that the file holds, in order of sample
    tunings: tuple[Tuning, ...] = (Tuning(0, 0.0),)
    verify: Callable[[], None] | None = None  # raises RadioError unless the samples match the file's own checksum


def missing(setting: str) -> RadioError:
    return RadioError(setting, f"not stated; pass it (--{setting.replace('_', '-')})")


def known_datatype(name: object) -> Datatype:
    if name is None:
        raise missing("datatype")
    for datatype in FORMATS:
        if datatype == name:
            return datatype
    raise RadioError("datatype", f"{name!s:.40} is not one of {', '.join(FORMATS)}")


def stored(path: Path, datatype: Datatype, offset: int, size_bytes: int) -> Contents:
    """Samples that lie in a file as they are. A last sample that a stopped recorder left half written is ignored.

    They are read, not mapped, so that a long file does not count against resident memory.
    """
    width = bytes_per_sample(datatype)

    def read(first: int, count: int) -> bytes:
        with path.open("rb") as file:
            file.seek(offset + first * width)
            return file.read(count * width)

    return Contents(datatype, max(size_bytes, 0) // width, read)


def spooled(request: Request, pieces: Iterable[bytes], datatype: Datatype, offset: int = 0, tail: int = 0) -> Contents:
    """Samples that had to be parsed or unpacked, kept in a temporary file for as long as they can be read."""
    return from_temporary_file(
        request, pieces, lambda path: stored(path, datatype, offset, path.stat().st_size - offset - tail)
    )


def from_temporary_file(request: Request, pieces: Iterable[bytes], open_: Callable[[Path], Contents]) -> Contents:
    descriptor, name = tempfile.mkstemp(prefix="rffi-")
    path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            for piece in pieces:
                request.check_size(file.tell() + len(piece))
                file.write(piece)
        contents = open_(path)
    except BaseException:
        path.unlink()
        raise
    weakref.finalize(contents.read, path.unlink, missing_ok=True)
    return contents
