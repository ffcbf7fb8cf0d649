"""`rffi survey`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rffi.options import AsJson, with_client
from rffi.output import print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer()


@app.command()
@with_client
def survey(
    client: "Client",
    every: Annotated[bool, typer.Option("--all", help="List the protected devices too")] = False,
    as_json: AsJson = False,
) -> None:
    """Say which devices each receiver hears well enough to protect, and how many false alarms a day to expect."""
    found = client.survey()
    if as_json:
        print_json(found)
        return
    if not found["devices"]:
        say("No devices yet; `rffi learn` or `rffi enroll` adds them.")
        return
    rows = [(one["receiver"], one["devices"], one["protected"], one["bursts"]) for one in found["receivers"]]
    print_table(("receiver", "devices", "protected by it alone", "bursts enrolled"), rows)
    devices = [
        (
            one["device_id"],
            one["packets_needed"],
            ", ".join(f"{link['receiver']} {link['bursts']} at {link['snr_db']:.0f} dB" for link in one["links"]),
            one["reason"] or "protected",
        )
        for one in found["devices"]
        if every or not one["protected"]
    ]
    if devices:
        say()
        print_table(("device", "packets to catch a spoofer", "bursts enrolled", "state"), devices)
    basis = f"from {found['device_days']} device-days of traffic" if found["basis"] == "traffic" else "by design"
    say("", f"{found['protected']} of {len(found['devices'])} devices are protected.")
    say(f"Expect {found['false_alarms_per_day']:g} false alarms a day ({basis}).")
