"""The real recordings, read with each plausible wrong setting."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from typer.testing import CliRunner

from benchmarks.trials.fleets import Rows
from rffi import Client, ServiceError
from rffi.main import app
from rffi_radio.files import open_capture
from rffi_radio.samples import decode, encode
from rffi_radio.settings import RadioSettings

MOST_PACKETS = 32
# Rates that are taken for one another, in MS/s.
MIX_UPS = {0.25: (0.256, 0.3), 1: (1.024, 0.96), 2: (2.048, 2.4), 2.4: (2.5, 2.048), 20: (25, 20.48), 30: (30.72, 25)}


class Mistake(NamedTuple):
    kind: str
    changes: dict[str, Any]
    named_by: str  # what the advice must say
    swapped: bool = False


def mistakes(right: RadioSettings) -> Iterator[Mistake]:
    rate_hz = right.sample_rate
    for wrong_hz in (1.002 * rate_hz, 2 * rate_hz, rate_hz / 2, *(1e6 * rate for rate in MIX_UPS[rate_hz / 1e6])):
        if wrong_hz >= right.signal_bandwidth_hz:  # any lower is refused by name
            yield Mistake("sample rate", {"sample_rate": wrong_hz}, f"--sample-rate {rate_hz / 1e6:g}M")
    for datatype in sorted({"cf32_le", "ci16_le", "ci16_be", "ci8", "cu8"} - {right.datatype}):
        yield Mistake("datatype", {"datatype": datatype}, f"--datatype {right.datatype}")
    yield Mistake("swapped I and Q", {}, "I and Q are swapped", swapped=True)
    other = {"protocol": "lora" if right.protocol == "wifi" else "wifi", "spreading_factor": 7, "bandwidth": 125_000}
    if right.bandwidth == 125_000 and right.segment == "preamble":
        yield Mistake("protocol", other, f"--protocol {right.protocol}")
    if right.protocol == "lora":
        for factor in sorted({7, 8, 9, 12} - {right.spreading_factor}):
            yield Mistake(
                "spreading factor", {"spreading_factor": factor}, f"--spreading-factor {right.spreading_factor}"
            )
        for width in (125_000, 250_000, 500_000):
            if right.bandwidth != width <= rate_hz:
                yield Mistake("bandwidth", {"bandwidth": width}, f"--bandwidth {right.bandwidth // 1000}k")
        segment = "header" if right.segment == "preamble" else "preamble"
        yield Mistake("segment", {"segment": segment}, f"--segment {right.segment}")


def _flags(settings: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items() if value is not None]


def _inspect(path: Path, settings: dict[str, Any]) -> str:
    result = CliRunner().invoke(app, ["inspect", str(path), *_flags(settings)])
    return result.output + str(result.exception or "")


def _enrols(client: Client, path: Path, settings: dict[str, Any]) -> bool:
    with suppress(ServiceError, ValueError):
        client.enroll("misread", path, force=True, **settings)
        client.delete_device("misread")
        return True
    return False


def wrong_settings(client: Client) -> Rows:
    """Of every recording that has a usable burst when it is read rightly."""
    cases, named, enrolled = Counter(), Counter(), Counter()
    with TemporaryDirectory() as folder:
        path = Path(folder, "capture.bin")
        for recording in sorted(Path(os.environ["RFFI_RECORDINGS"]).rglob("*.sigmf-meta")):
            capture = open_capture(recording)
            right = capture.settings
            data = capture.read(0, right.packet_samples and MOST_PACKETS * right.packet_samples)
            path.write_bytes(data)
            if " 0 usable" in _inspect(path, right.model_dump()):
                continue
            for kind, changes, named_by, swapped in mistakes(right):
                settings = right.model_dump() | changes
                path.write_bytes(encode(decode(data, right.datatype).conj(), right.datatype) if swapped else data)
                cases[kind] += 1
                named[kind] += named_by in _inspect(path, settings)
                enrolled[kind] += _enrols(client, path, settings)
    for kind in cases:
        yield kind, {"cases": cases[kind], "named": named[kind] / cases[kind], "enrolled": enrolled[kind]}
