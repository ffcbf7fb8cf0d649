"""`rffi learn`."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client
from rffi.output import note, print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer()

POLL_S = 2.0
UNDER_WAY = ("listening", "enrolling")
STATES = {"enrolled": "enrolled", "flagged": "flagged", "too_few": "heard too little", "unheard": "not heard"}


@app.command()
@with_client
def learn(
    client: "Client",
    inventory: Annotated[Path | None, typer.Option(help="A CSV of the devices to learn, by their addresses")] = None,
    days: Annotated[float, typer.Option(help="How long to listen")] = 3,
    wait: Annotated[bool, typer.Option("--wait", help="Report progress until the period ends")] = False,
    finish: Annotated[bool, typer.Option("--finish", help="End the period now, and enrol what it has heard")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="End the period, and enrol nothing")] = False,
    as_json: AsJson = False,
) -> None:
    """Enrol a fleet from its live traffic. The service does the work; with no options, this reports its progress."""
    from rffi.inventory import read_devices

    if bool(inventory) + finish + cancel > 1:
        raise typer.BadParameter("pass one of --inventory, --finish and --cancel")
    if cancel:
        client.cancel_learning()
    if inventory:
        period = client.learn([device._asdict() for device in read_devices(inventory)], days)
        note("Sensors must send decoded frames, as `rffi scan --decode` does. `rffi learn` reports the progress.")
    else:
        period = client.finish_learning() if finish else client.learning()
    said = ""
    while wait and period["state"] in UNDER_WAY:
        if (line := _progress(period)) != said:
            note(said := line)
        time.sleep(POLL_S)
        period = client.learning()
    if as_json:
        print_json(period)
    else:
        _report(period)
    if any(device["state"] == "flagged" for device in period["devices"]):
        raise typer.Exit(1)


def _progress(period: dict[str, Any]) -> str:
    heard = f"{period['heard']} of {len(period['devices'])} devices heard"
    return f"{period['state']}: {period['progress']:.0%} of {period['days']:g} days; {heard}"


def _report(period: dict[str, Any]) -> None:
    if period["state"] != "finished":
        say(_progress(period) if period["state"] in UNDER_WAY else "cancelled")
        return
    counts = Counter(device["state"] for device in period["devices"])
    say("finished: " + ", ".join(f"{counts[state]} {words}" for state, words in STATES.items() if counts[state]))
    if left := [device for device in period["devices"] if device["state"] != "enrolled"]:
        rows = [(one["device_id"], " ".join(one["addresses"]), one["bursts"], one["reason"]) for one in left]
        print_table(("not enrolled", "addresses", "bursts", "why"), rows)
    if counts["flagged"]:
        note("A flagged address's radios are listed by `rffi strangers`, from where the genuine one can be enrolled.")
