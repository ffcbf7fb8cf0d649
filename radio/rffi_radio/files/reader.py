"""Choosing a reader by a file's name."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rffi_radio.checks.errors import RadioError
from rffi_radio.files import archives, arrays, matlab, sigmf, text, wav
from rffi_radio.files.capture import Capture
from rffi_radio.files.contents import Contents, Request, known_datatype, stored
from rffi_radio.files.tunings import SPLIT
from rffi_radio.protocols.registry import PROTOCOLS
from rffi_radio.settings import Datatype, RadioSettings

# Universal Radio Hacker counts the bits of I and Q together, so its .complex16s is 8-bit.
RAW_SUFFIXES: dict[Datatype | None, str] = {
    "cf32_le": ".cfile .cf32 .fc32 .complex .c64",
    "cf64_le": ".cf64 .fc64",
    "ci32_le": ".cs32 .sc32 .ci32",
    "cu16_le": ".cu16 .complex32u",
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
    **dict.fromkeys(archives.SUFFIXES, archives.read_archive),
    **dict.fromkeys(TEXT_SUFFIXES, text.read_text),
    ".wav": wav.read_wav,
    ".npy": arrays.read_npy,
    ".mat": matlab.read_mat,
}


def reader_of(path: Path) -> Callable[[Request], Contents] | None:
    return READERS.get("".join(path.suffixes[-2:]).lower()) or READERS.get(path.suffix.lower())


def open_capture(
    path: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    *,
    max_bytes: int | None = None,
    retuned: bool = False,
) -> Capture:
    """Open a capture in any format, or raise a RadioError that names the file, the cause and the setting to pass.

    `overrides` holds radio settings and `captured_at`, which win over the file's own, and for MATLAB files
    `variable`; None counts as not given.
    One that cannot apply to the file is refused.
    `max_bytes` is for uploads. It bounds what a compressed or text file may unpack to, and enables the fixed limits
    on metadata, dictionaries and text.
    `retuned` says that the caller follows `Capture.tunings`. Otherwise a recording with several is refused.
    """
    path, given = Path(path), _given(overrides)
    if not path.is_file():
        piped = str(path) == "-" or path.exists()
        cause = "is not a file; only `rffi scan -` reads a pipe" if piped else "no such file"
        raise RadioError("body", f"{path}: {'is a folder' if path.is_dir() else cause}")
    try:
        reader = reader_of(path) or partial(_read_raw, None)
        if "variable" in given and reader is not matlab.read_mat:
            raise RadioError("variable", "only a MATLAB file has variables; leave it out")
        contents = reader(Request(path, given, max_bytes))
        if len(contents.tunings) > 1 and not retuned:
            raise RadioError("center_frequency", f"changes during the recording; {SPLIT}")
        capture = Capture(str(path), contents, {name: value for name, value in given.items() if name != "variable"})
        _check_all_apply(given, capture.settings)
        return capture
    except RadioError as error:
        raise RadioError(error.field, f"{path.name}: {error.cause}") from None


def _check_all_apply(given: Mapping[str, object], settings: RadioSettings) -> None:
    if given.get("datatype", settings.datatype) != settings.datatype:
        raise RadioError(
            "datatype", f"this kind of file says itself how its samples are stored ({settings.datatype}); leave it out"
        )
    for descriptor in PROTOCOLS.values():
        for name, own in descriptor.settings.items():
            if name in given and name not in settings.descriptor.settings and getattr(settings, name) != own.default:
                raise RadioError(name, f"{settings.descriptor.label} has none; leave it out")


def array_capture(array: NDArray[Any], overrides: Mapping[str, object]) -> Capture:
    """Treat an array as a capture. The rows of a two-dimensional complex array are packets."""
    given = _given(overrides)
    return Capture("array", arrays.from_array(array, given), given)


def _given(overrides: Mapping[str, object] | None) -> dict[str, object]:
    return {name: value for name, value in (overrides or {}).items() if value is not None}
