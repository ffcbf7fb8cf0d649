"""Choosing a reader by a file's name, and finding the labelled captures in a folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rffi_radio.errors import RadioError
from rffi_radio.files import arrays, sigmf, text
from rffi_radio.files.capture import Capture
from rffi_radio.files.contents import Contents, Request, known_datatype, stored
from rffi_radio.settings import Datatype

# Universal Radio Hacker counts the bits of I and Q together, so its .complex16s is 8-bit.
RAW_SUFFIXES: dict[Datatype | None, str] = {
    "cf32_le": ".cfile .cf32 .fc32 .complex .c64",
    "cf64_le": ".cf64 .fc64",
    "ci16_le": ".cs16 .sc16 .ci16 .c16 .complex32s",
    "ci8": ".cs8 .sc8 .ci8 .c8 .complex16s",
    "cu8": ".cu8 .uc8 .complex16u",
    None: ".bin .dat .iq .raw",
}
TEXT_SUFFIXES = (".txt", ".csv", ".tsv")


def _read_raw(datatype: Datatype | None, request: Request) -> Contents:
    return stored(request.path, known_datatype(request.given.get("datatype", datatype)), 0, request.path.stat().st_size)


READERS: dict[str, Callable[[Request], Contents]] = {
    **{suffix: partial(_read_raw, datatype) for datatype, names in RAW_SUFFIXES.items() for suffix in names.split()},
    **dict.fromkeys((sigmf.META, sigmf.DATA), sigmf.read_pair),
    **dict.fromkeys((".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"), sigmf.read_archive),
    **dict.fromkeys(TEXT_SUFFIXES, text.read_text),
    ".wav": arrays.read_wav,
    ".npy": arrays.read_npy,
    ".mat": arrays.read_mat,
}


def _reader(path: Path) -> Callable[[Request], Contents] | None:
    return READERS.get("".join(path.suffixes[-2:]).lower()) or READERS.get(path.suffix.lower())


def open_capture(
    path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None, *, max_bytes: int | None = None
) -> Capture:
    """Open a capture in any format, or raise a RadioError that names the file, the cause and the setting to pass.

    `overrides` holds radio settings, which win over the file's own, and for MATLAB files `variable`; None counts
    as not given. `datatype` applies to raw and SigMF files only: the other formats leave no doubt about it.
    `max_bytes` bounds what a compressed or text file may unpack to.
    """
    path, given = Path(path), _given(overrides)
    if not path.is_file():
        piped = str(path) == "-" or path.exists()
        cause = "is not a file; only `rffi scan -` reads a pipe" if piped else "no such file"
        raise RadioError("body", f"{path}: {'is a folder' if path.is_dir() else cause}")
    try:
        contents = (_reader(path) or partial(_read_raw, None))(Request(path, given, max_bytes))
        return Capture(str(path), contents, {name: value for name, value in given.items() if name != "variable"})
    except RadioError as error:
        raise RadioError(error.field, f"{path.name}: {error.cause}") from None


def array_capture(array: NDArray[Any], overrides: Mapping[str, object]) -> Capture:
    """Treat an array as a capture. The rows of a two-dimensional complex array are packets."""
    given = _given(overrides)
    return Capture("array", arrays.from_array(array, given), given)


def _given(overrides: Mapping[str, object] | None) -> dict[str, object]:
    return {name: value for name, value in (overrides or {}).items() if value is not None}


def labelled_captures(
    folder: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
) -> Iterator[tuple[Capture, str | None]]:
    """Yield every capture under `folder`, in name order, with its device.

    The device is None where SigMF annotations name it burst by burst (`Capture.marks`). Otherwise it is the name of
    the capture's folder in FOLDER/DEVICE/[DAY/]FILE, and DAY fills `Capture.day`.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise RadioError("body", f"{folder}: no such folder")
    paths = [path for path in sorted(folder.rglob("*")) if _is_capture(path, path.relative_to(folder).parts)]
    if not paths:
        raise RadioError("body", f"{folder} holds no capture files")
    for path in paths:
        capture, parents = _open_once(path, overrides), path.relative_to(folder).parts[:-1]
        if capture.marks:
            yield capture, None
        elif parents:
            capture.day = capture.day or "/".join(parents[1:]) or None
            yield capture, parents[0]
        else:
            raise RadioError("body", f"{path.name} has no label: move it to a folder named for its device")


def _open_once(path: Path, overrides: Mapping[str, object] | None) -> Capture:
    """`rffi scan --annotate` leaves a SigMF copy beside a file. It takes the file's place once someone labels it."""
    copy = path.with_name(path.name + sigmf.META)
    if copy.is_file() and (labelled := open_capture(copy, overrides)).marks:
        return labelled
    return open_capture(path, overrides)


def _is_capture(path: Path, parts: tuple[str, ...]) -> bool:
    if not _reader(path) or not path.is_file() or any(part.startswith((".", "__MACOSX")) for part in parts):
        return False
    if path.suffix.lower() in TEXT_SUFFIXES and (len(parts) == 1 or path.stem.lower() in ("readme", "notes")):
        return False
    if path.suffix.lower() == sigmf.META:
        return not _is_capture(path.with_suffix(""), parts)
    # Samples that SigMF metadata describes are reached through it, once.
    return not sigmf.partner(path, sigmf.META).exists()
