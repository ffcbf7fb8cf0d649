"""`rffi bridge`."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client
from rffi.output import note, print_json, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer(name="bridge", help="Keep devices' addresses in step with a network server.", no_args_is_help=True)


@app.command()
@with_client
def chirpstack(
    client: "Client",
    broker: Annotated[
        str, typer.Option(envvar="RFFI_BROKER", help="mqtt:// or mqtts://[USER@]HOST[:PORT]; see RFFI_BROKER_PASSWORD")
    ] = "mqtt://127.0.0.1:1883",
    topic: Annotated[str, typer.Option(help="What comes before /event/join and /event/up")] = "application/+/device/+",
    client_id: Annotated[str, typer.Option(help="Under which the broker keeps events for it")] = "rffi-bridge",
    ca_file: Annotated[Path | None, typer.Option(help="With mqtts: the PEM certificate to trust")] = None,
    as_json: AsJson = False,
) -> None:
    """Follow ChirpStack v4's MQTT events, and give each DevAddr to the device that has the DevEUI."""
    try:
        from rffi.chirpstack import Bridge
    except ImportError:
        raise ValueError(
            "the bridge needs an extra: in rffi's source folder, run pip install '.[chirpstack]'"
        ) from None

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    bridge = Bridge(client, print_json if as_json else _say_move)
    try:
        bridge.follow(
            broker, topic, client_id, os.environ.get("RFFI_BROKER_PASSWORD"), str(ca_file) if ca_file else None
        )
    finally:
        note(f"{bridge.counts['events']} events followed, {bridge.counts['malformed']} malformed messages skipped")


def _say_move(move: dict[str, Any]) -> None:
    if move["device_id"] or move["taken_from"]:
        before = f", and no longer to {move['taken_from']}" if move["taken_from"] else ""
        say(f"{move['dev_addr']} belongs to {move['device_id'] or 'no device'}{before}")
