"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rffi_radio.protocols.registry import PROTOCOLS

MULTIPLIERS = {"k": "e3", "K": "e3", "M": "e6", "G": "e9"}
PROTOCOL_NAMES = " or ".join(PROTOCOLS)
RADIO, SERVICE = "Radio settings (override the file's own)", "Service"


def hertz(text: str) -> float:
    """Read 868100000, 868.1e6 or 868.1M."""
    number = text.strip().removesuffix("Hz").strip()
    try:
        return float(number[:-1].strip() + MULTIPLIERS[number[-1]] if number[-1:] in MULTIPLIERS else number)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a frequency such as 2400000, 2.4e6 or 2.4M") from None


def hertz_option(text: str, **extras: Any) -> Any:
    return typer.Option(help=text, parser=hertz, metavar="HZ", **extras)


def _flag(panel: str, name: str, kind: Any, text: str) -> inspect.Parameter:
    shown: dict[str, Any] = {"envvar": f"RFFI_{name.upper()}", "show_envvar": False, "rich_help_panel": panel}
    option = hertz_option(text, **shown) if kind is float else typer.Option(help=text, **shown)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


RADIO_FLAGS = [
    _flag(RADIO, "protocol", str, PROTOCOL_NAMES),
    _flag(RADIO, "sample_rate", float, "As in 2400000, 2.4e6 or 2.4M"),
    _flag(RADIO, "datatype", str, "Of raw samples: cu8 (rtl_sdr), ci8 (HackRF), ci16_le, cf32_le..."),
    _flag(RADIO, "center_frequency", float, "Where the receiver was tuned"),
    _flag(RADIO, "channel_frequency", float, "Where the signal is, if not at the centre"),
    _flag(RADIO, "spreading_factor", str, "LoRa: 7 (default) to 12, or auto to try each"),
    _flag(RADIO, "bandwidth", float, "LoRa: 125k (default), 250k or 500k"),
    _flag(RADIO, "channels", str, "Watch several: frequencies with commas between, or a plan such as EU868"),
    _flag(RADIO, "segment", str, "LoRa: preamble (default) or header"),
    _flag(RADIO, "packet_samples", int, "The samples are separate packets of this length"),
    _flag(RADIO, "receiver", str, "A name for the receiving radio"),
    _flag(RADIO, "captured_at", str, "When the first sample was captured, as in 2026-03-01T09:30:00Z"),
    _flag(RADIO, "variable", str, "Which variable of a MATLAB file holds the samples"),
]
SERVICE_FLAGS = [
    _flag(SERVICE, "url", str, "RFFI_URL, or else the local service"),
    _flag(SERVICE, "key", str, "RFFI_KEY, or else the local service's saved key"),
    _flag(SERVICE, "data_dir", Path, "Where the local service saved its key; ./rffi-data by default"),
]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP API returns it")]
CaptureFile = Annotated[Path, typer.Argument(help="SigMF, raw, WAV, .npy, .mat or text", show_default=False)]
DataDir = Annotated[Path | None, typer.Option(help="The service's folder", show_default="./rffi-data")]
Device = Annotated[str, typer.Argument(help="The device's id", show_default=False)]
Command = Callable[..., None]


def _replace(command: Command, name: str, flags: list[inspect.Parameter], call: Callable[..., None]) -> Command:
    """Show `flags` in place of the parameter `name`; `call` gets their values as one dict, then the other arguments."""
    signature = inspect.signature(command)
    kept = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values() if p.name != name]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in flags}
        call({name: value for name, value in values.items() if value is not None}, arguments)

    run.__signature__ = signature.replace(parameters=kept + flags)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in kept + flags}
    return run


def with_settings(command: Command) -> Command:
    """Give a command the radio flags, as the dict `settings` of those that were set."""

    def call(settings: dict[str, Any], arguments: dict[str, Any]) -> None:
        listed = settings.get("channels", "")
        if listed[:1].isdigit():
            settings["channels"] = [hertz(channel) for channel in listed.split(",")]
        command(settings=settings, **arguments)

    return _replace(command, "settings", RADIO_FLAGS, call)


def with_client(command: Command) -> Command:
    """Give a command the service flags, as the open `client`."""

    def call(values: dict[str, Any], arguments: dict[str, Any]) -> None:
        from rffi.client import Client

        with Client(**values) as client:
            command(client=client, **arguments)

    return _replace(command, "client", SERVICE_FLAGS, call)


def with_service_flags(command: Command) -> Command:
    """Give a command the service flags, as the dict `service` of those that were set."""
    return _replace(command, "service", SERVICE_FLAGS, lambda values, arguments: command(service=values, **arguments))
