"""WAV files, also as RIFX and RF64. scipy's reader walks every chunk, and a file can hold tens of millions."""

import os
import re
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from rffi_radio.checks.errors import RadioError
from rffi_radio.files.arrays import from_array
from rffi_radio.files.contents import Contents, Request, known_datatype
from rffi_radio.samples import FORMATS

MAX_CHUNKS = 100  # ahead of the samples; recorders write two to five
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
TYPES = {(PCM, 1): "u1", (PCM, 2): "i2", (PCM, 4): "i4", (PCM, 8): "i8", (FLOAT, 4): "f4", (FLOAT, 8): "f8"}
AUXI_BYTES = 1 << 14
AUXI_TUNING_AT = 32  # after the start and stop times
AUXI_XML_TUNING = re.compile(rb'RadioCenterFreq="(\d{1,12})"')
LOWEST_TUNING_HZ = 1e6  # recorders that do not know theirs write 0


class Head(NamedTuple):
    order: str
    form: bytes
    size_bytes: int  # of the samples, as it is declared
    auxi: bytes


def read_wav(request: Request) -> Contents:
    """I is the left channel and Q the right."""
    try:
        with request.path.open("rb") as file:
            order, form, size_bytes, auxi = _find_samples(file)
            offset = file.tell()
            size_bytes = _true_size(file, order, size_bytes)
        encoding, channels, rate, _, frame_bytes = struct.unpack_from(f"{order}HHIIH", form)
        if encoding == EXTENSIBLE:
            (encoding,) = struct.unpack_from(f"{order}I", form, 24)
        if channels != 2:
            raise RadioError("body", f"has {channels} channel(s); an I/Q recording has two")
        if frame_bytes % 2 or not (kind := TYPES.get((encoding, frame_bytes // 2))):
            raise ValueError(f"it has encoding {encoding}, in {4 * frame_bytes} bits")
        if size_bytes < frame_bytes:
            raise RadioError("body", "holds no samples")
        component = np.dtype(order + kind)
        if "datatype" in request.given:  # some recorders put signed bytes where the format has unsigned ones
            given = FORMATS[known_datatype(request.given["datatype"])].component
            component = given if given.itemsize == component.itemsize else component
        pairs = np.memmap(request.path, component, "r", offset, (size_bytes // frame_bytes, 2))
    except RadioError:
        raise
    except (ValueError, OverflowError, struct.error) as error:
        raise RadioError("body", f"not a whole 8, 16 or 32-bit WAV file ({error})") from None
    contents = from_array(pairs, request.given)
    contents.stated["sample_rate"] = rate
    if (tuning_hz := _tuning_hz(auxi, order)) >= LOWEST_TUNING_HZ:
        contents.stated["center_frequency"] = tuning_hz
    return contents


def _find_samples(file: BinaryIO) -> Head:
    """Move to the first sample."""
    container, _, content = struct.unpack("4s4s4s", file.read(12))
    if container not in (b"RIFF", b"RIFX", b"RF64") or content != b"WAVE":
        raise ValueError("it does not start as one")
    order, form, auxi, long_size = ">" if container == b"RIFX" else "<", b"", b"", None
    for _ in range(MAX_CHUNKS):
        name, size_bytes = struct.unpack(f"{order}4sI", file.read(8))
        end = file.tell() + size_bytes + size_bytes % 2
        if name == b"data":
            return Head(order, form, size_bytes if long_size is None else long_size, auxi)
        if name == b"fmt ":
            form = file.read(min(size_bytes, 40))
        elif name == b"auxi":
            auxi = file.read(min(size_bytes, AUXI_BYTES))
        elif name == b"ds64":
            _, long_size = struct.unpack("<QQ", file.read(16))
        file.seek(end)
    raise ValueError(f"its first {MAX_CHUNKS} chunks hold no samples")


def _true_size(file: BinaryIO, order: str, declared: int) -> int:
    """The samples run to the end of the file, unless other chunks follow where they are said to stop.

    A recorder that is killed leaves the size at zero or at an earlier value, and past 4 GiB the size wraps.
    """
    first, end = file.tell(), file.seek(0, os.SEEK_END)
    size_bytes = declared + max(0, end - first - declared) // 2**32 * 2**32
    at = first + size_bytes + size_bytes % 2
    for _ in range(MAX_CHUNKS):
        if at + 8 > end:
            return size_bytes if first + size_bytes <= end <= at + 1 else end - first
        file.seek(at)
        name, length = struct.unpack(f"{order}4sI", file.read(8))
        if not re.fullmatch(rb"[\w ]{4}", name) or at + 8 + length > end:
            return end - first
        at += 8 + length + length % 2
    return size_bytes


def _tuning_hz(auxi: bytes, order: str) -> int:
    """SpectraVue's record, which HDSDR and SDRuno also write, or SDR Console's XML in UTF-16. 0 if there is none."""
    text = auxi.replace(b"\0", b"")
    if text.lstrip(b"\xff\xfe").startswith(b"<"):
        return int(found[1]) if (found := AUXI_XML_TUNING.search(text)) else 0
    return struct.unpack_from(f"{order}I", auxi, AUXI_TUNING_AT)[0] if len(auxi) >= AUXI_TUNING_AT + 4 else 0
