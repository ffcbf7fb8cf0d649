"""`rffi demo`."""

import signal
import sys
from typing import Annotated

import typer

from rffi.output import note, print_table

app = typer.Typer()


@app.command()
def demo(
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Stay up afterwards, with simulated traffic, until Ctrl-C")
    ] = False,
) -> None:
    """Enrol simulated devices in a throwaway service, identify them on another day, and report a spoofer."""
    from rffi.demonstration import DEVICES, ENROLMENT_DAYS, HEADINGS, Fleet, keep_talking
    from rffi.throwaway import throwaway_service
    from rffi_store.store import PROTOCOLS

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # unwinds, which stops the service
    note("Starting a throwaway service. The first run after an install compiles code, which takes a few minutes.")
    with throwaway_service() as service:
        fleets = [Fleet(protocol) for protocol in PROTOCOLS]
        client = service.wait()
        note(f"Enrolling {DEVICES} simulated devices of each protocol, from frames of {ENROLMENT_DAYS} days.")
        for fleet in fleets:
            fleet.enrol(client)
        note("Identifying one packet at a time, on another simulated day, with strangers among them.\n")
        results = [fleet.identify(client) for fleet in fleets]
        print_table(HEADINGS, [row for result in results for row in result.rows])
        print("", *(result.summary() for result in results), sep="\n")
        note("\nDecoding whole frames, and checking each against the owner of its sender address.\n")
        spoofings = [fleet.spoof(client) for fleet in fleets]
        print(*(spoofing.summary() for spoofing in spoofings), sep="\n")
        if not all(result.works() for result in results) or not all(spoofing.works() for spoofing in spoofings):
            sys.exit("error: the demo did not work: too few packets were accepted, or too many wrongly")
        if keep_running:
            print(
                f"\nThe service stays up, with simulated traffic, until Ctrl-C.\nOpen {service.url}/ with this key:\n"
            )
            print(f"  export RFFI_URL={service.url} RFFI_KEY={service.key}", flush=True)
            keep_talking(client, fleets)
