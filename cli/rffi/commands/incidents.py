"""`rffi incidents`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client
from rffi.output import note, print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer(name="incidents", help="List, follow and triage incidents.")

POLL_S = 1.0

Id = Annotated[int, typer.Argument(help="The incident's id", show_default=False)]
Note = Annotated[str | None, typer.Option("--note", help="Kept with the incident, and in the audit trail")]


@app.callback(invoke_without_command=True)
@with_client
def incidents(
    client: "Client",
    context: typer.Context,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing each one that opens or changes")
    ] = False,
    after: Annotated[int, typer.Option(min=0, help="With --follow: start after this `change`")] = 0,
    state: Annotated[str | None, typer.Option(help="open, acknowledged, muted, resolved or unresolved")] = None,
    kind: Annotated[str | None, typer.Option(help="Such as spoofing")] = None,
    device: Annotated[str | None, typer.Option(help="Only this device's")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    as_json: AsJson = False,
) -> None:
    """List incidents, newest first. With --follow, oldest change first; and with --json too, one to a line."""
    if context.invoked_subcommand:
        return
    wanted = {"state": state, "kind": kind, "device_id": device}
    if follow:
        for incident in _changes(client, wanted, after):
            _print(incident, as_json)
    listed = client.incidents(**wanted, limit=limit)
    if as_json:
        print_json({"incidents": listed})
    elif listed:
        rows = [(one["id"], one["kind"], _state(one), one["bursts"] or "", one["summary"]) for one in listed]
        print_table(("id", "kind", "state", "packets", "what"), rows)
    else:
        say("No incidents.")


def _changes(client: "Client", wanted: dict[str, Any], after: int) -> Iterator[dict[str, Any]]:
    """For ever, through restarts of the service."""
    from rffi.client import ServiceUnavailable

    was_down = False
    while True:
        try:
            changed, was_down = client.incidents(**wanted, changed_after=after, limit=1000), False
        except ServiceUnavailable as error:
            if not was_down:
                note(f"{error}\nWaiting for the service.")
            changed, was_down = [], True
        yield from changed
        if changed:
            after = changed[-1]["change"]
        else:
            time.sleep(POLL_S)


def _state(incident: dict[str, Any]) -> str:
    return incident["state"] + (f": {incident['resolution']}" if incident["resolution"] else "")


def _print(incident: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(incident)
    else:
        say(f"{incident['id']}  {incident['kind']}  {_state(incident)}  {incident['summary']}")


@app.command()
@with_client
def show(client: "Client", incident: Id, as_json: AsJson = False) -> None:
    """Show an incident, and the packets around it."""
    found = client.incident(incident)
    _print(found, as_json)
    if as_json:
        return
    say(*filter(None, (found["detail"], found["note"])), f"{found['stored_bursts']} bursts are stored")
    rows = [
        (
            point["time"][:19].replace("T", " "),
            point["sender"],
            point["frame_counter"],
            "" if point["score"] is None else f"{point['score']:+.1f}",
            ", ".join(f"{one['receiver']} {one['snr_db']:.0f} dB {one['cfo_hz']:+.0f} Hz" for one in point["heard"]),
        )
        for point in found["trail"]
    ]
    if rows:
        print_table(("captured (UTC)", "sender", "counter", "score", "heard by"), rows)


def _setting(name: str, state: str, text: str) -> None:
    @app.command(name, help=text)
    @with_client
    def command(client: "Client", incident: Id, remark: Note = None, as_json: AsJson = False) -> None:
        _print(client.update_incident(incident, state=state, note=remark), as_json)


_setting("acknowledge", "acknowledged", "Say that someone is dealing with an incident.")
_setting("mute", "muted", "Let an incident go on gathering packets, with no alert or webhook.")
_setting("reopen", "open", "Open an incident again, and undo whatever its resolution enrolled.")


@app.command()
@with_client
def resolve(
    client: "Client",
    incident: Id,
    resolution: Annotated[
        str, typer.Argument(help="attack; genuine, to add its bursts to the device; replaced; or dismissed")
    ],
    force: Annotated[bool, typer.Option("--force", help="Enrol its bursts in spite of a conflict")] = False,
    remark: Note = None,
    as_json: AsJson = False,
) -> None:
    """Close an incident. `replaced` makes its bursts the device's new radio, and refuses the old one."""
    _print(client.update_incident(incident, resolution=resolution, force=force, note=remark), as_json)
