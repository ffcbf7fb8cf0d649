"""`rffi devices`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, Device, with_client
from rffi.output import plain, print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer(name="devices", help="List, label, revoke, delete and check enrolled devices.", no_args_is_help=True)

Undo = Annotated[bool, typer.Option("--undo", help="Take it back")]


def _when(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}" if moment else "never"


def _print_devices(devices: list[dict[str, Any]]) -> None:
    rows = [
        (
            device["device_id"],
            device["state"] + (", reference" if device["reference"] else ""),
            " ".join(sorted({template["protocol"] for template in device["templates"]})),
            device["bursts"],
            _when(device["last_seen"]),
            "" if device["cfo_drift_hz"] is None else f"{device['cfo_drift_hz']:+.0f} Hz",
            " ".join(device["addresses"]),
            ", ".join(f"{name}={value}" for name, value in device["labels"].items()),
        )
        for device in devices
    ]
    print_table(("device", "state", "protocol", "bursts", "last accepted", "drift", "addresses", "labels"), rows)


def _print_device(device: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(device)
    else:
        _print_devices([device])


@app.command("list")
@with_client
def list_devices(
    client: "Client",
    search: Annotated[
        str | None, typer.Option(help="Only devices whose id, labels or addresses hold this text")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the enrolled devices."""
    devices = list(client.devices(search))
    if as_json:
        print_json({"devices": devices, "total": len(devices), "next": None})
    elif devices:
        _print_devices(devices)
    else:
        say("No device matches." if search else "No devices yet; `rffi enroll` adds one.")


@app.command()
@with_client
def show(client: "Client", device: Device, as_json: AsJson = False) -> None:
    """Show a device, and how it is enrolled on each receiver and setting."""
    found = client.device(device)
    _print_device(found, as_json)
    if not as_json:
        rows = [
            (
                t["protocol"],
                t["receiver"],
                t["setting"],
                t["bursts"],
                t["frames"],
                t["days"],
                f"{t['cfo_hz']:+.0f} Hz",
                f"{t['snr_db']:.1f} dB",
            )
            for t in found["templates"]
        ]
        say()
        print_table(("protocol", "receiver", "setting", "bursts", "whole frames", "days", "offset", "SNR"), rows)
        enrolments = [
            (
                one["enrolment_id"],
                _when(one["captured_at"]),
                one["settings"]["receiver"],
                one["bursts_used"],
                one["retired"] and "retired",
            )
            for one in found["enrolments"]
        ]
        say()
        print_table(("enrolment", "captured", "receiver", "bursts", ""), enrolments)


@app.command()
@with_client
def undo(
    client: "Client", device: Device, enrolment: Annotated[str, typer.Argument(help="As `show` lists it")]
) -> None:
    """Take back one enrolment, and erase its samples."""
    client.undo_enrolment(device, enrolment)
    say(f"undid {enrolment}")


@app.command()
@with_client
def label(
    client: "Client",
    device: Device,
    labels: Annotated[list[str], typer.Argument(help="NAME=TEXT sets a label and NAME= removes it; the others stay")],
    as_json: AsJson = False,
) -> None:
    """Attach free text to a device."""
    if not all("=" in pair for pair in labels):
        raise typer.BadParameter("write each label as NAME=TEXT")
    merged = client.device(device)["labels"] | dict(pair.split("=", 1) for pair in labels)
    _print_device(client.update_device(device, labels={name: text for name, text in merged.items() if text}), as_json)


@app.command()
@with_client
def address(
    client: "Client",
    device: Device,
    addresses: Annotated[list[str], typer.Argument(help="MAC addresses, DevAddrs or DevEUIs; the others stay")],
    undo: Undo = False,
    as_json: AsJson = False,
) -> None:
    """Give a device the addresses that it sends from, which `rffi scan --decode` then checks."""
    from rffi_radio.protocols.addresses import parse_address

    given, owned = set(map(parse_address, addresses)), set(client.device(device)["addresses"])
    _print_device(client.update_device(device, addresses=sorted(owned - given if undo else owned | given)), as_json)


@app.command()
@with_client
def revoke(client: "Client", device: Device, undo: Undo = False, as_json: AsJson = False) -> None:
    """Reject a device from now on. It is still recognised, and so reported as `revoked`."""
    _print_device(client.update_device(device, revoked=not undo), as_json)


@app.command()
@with_client
def reference(client: "Client", device: Device, undo: Undo = False, as_json: AsJson = False) -> None:
    """Mark a stable device of your own, whose bursts then track each receiver's drift."""
    _print_device(client.update_device(device, reference=not undo), as_json)


@app.command()
@with_client
def delete(
    client: "Client", device: Device, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask")] = False
) -> None:
    """Erase a device and its samples, for good."""
    if not yes:
        typer.confirm(f"Erase {plain(device)} and its {client.device(device)['bursts']} bursts?", abort=True)
    client.delete_device(device)
    say(f"erased {device}")


@app.command()
@with_client
def check(client: "Client", as_json: AsJson = False) -> None:
    """Estimate the error rates on your own gallery, and list the pairs that cannot be told apart."""
    checks = client.check_gallery()
    if as_json:
        print_json(checks)
        return
    contexts = [(protocol, context) for protocol, checked in checks.items() for context in checked["contexts"]]
    if not contexts:
        say("No devices yet; `rffi enroll` adds one.")
    for protocol, context in contexts:
        say(f"{protocol}, receiver {context['receiver']}, {context['setting']}: {context['devices']} devices tried")
        if context["genuine_accepted"] is not None:
            across = context["devices_across_days"]
            how = (
                f"{across} devices tried on a day left out of their enrolment"
                if across
                else "on enrolled bursts, so at best"
            )
            say(f"  genuine accepted    {context['genuine_accepted']:6.1%}  {how}")
        if context["unreliable"]:
            say(f"  refused more often than not, so enrol them on more days: {', '.join(context['unreliable'])}")
        if context["strangers_accepted"] is not None:
            say(
                f"  strangers accepted  {context['strangers_accepted']:6.1%}  "
                f"at most {context['strangers_accepted_at_most']:.1%} with 95% confidence; "
                f"the setting is {checks[protocol]['stranger_accept_rate']:.1%}"
            )
        for pair in context["look_alikes"]:
            say(f"  {pair['device_id']} passes as {pair['passes_as']} in {pair['share']:.0%} of its bursts")
        for remark in context["notes"]:
            say(f"  {remark}")
