"""`rffi strangers`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rffi.options import AsJson, Device, with_client
from rffi.output import print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer(name="strangers", help="List the radios that are not enrolled, or enrol one.")


@app.callback(invoke_without_command=True)
@with_client
def strangers(client: "Client", context: typer.Context, as_json: AsJson = False) -> None:
    """List the radios that no enrolment knows and that keep coming back, busiest first."""
    if context.invoked_subcommand:
        return
    listed = client.strangers()
    if as_json:
        print_json({"strangers": listed})
    elif listed:
        rows = [
            (
                *(one[name] for name in ("id", "protocol", "receiver", "bursts")),
                f"{one['cfo_hz']:+.0f} Hz",
                f"{one['snr_db']:.0f} dB",
                one["last_seen"][:16].replace("T", " "),
                " ".join(one["addresses"]),
                " ".join(one["spoofs"]),
            )
            for one in listed
        ]
        print_table(
            ("id", "protocol", "receiver", "bursts", "offset", "SNR", "last (UTC)", "addresses", "spoofs"), rows
        )
    else:
        say("No stranger keeps coming back.")


@app.command()
@with_client
def enroll(
    client: "Client",
    stranger: Annotated[int, typer.Argument(help="The stranger's id", show_default=False)],
    device: Device,
    force: Annotated[bool, typer.Option("--force", help="Enrol in spite of a conflict")] = False,
    as_json: AsJson = False,
) -> None:
    """Enrol a stranger from its stored bursts."""
    enrolled = client.enroll_stranger(stranger, device, force=force)
    if as_json:
        print_json(enrolled)
    else:
        say(f"{enrolled['device_id']}: {enrolled['bursts']} bursts in all, {enrolled['state']}")
