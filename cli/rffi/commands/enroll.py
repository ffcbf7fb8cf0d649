"""`rffi enroll`."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client, with_settings
from rffi.output import REASONS, note, plain, print_json, worded

if TYPE_CHECKING:
    from rffi.client import Client, Enrolled, ServiceError
    from rffi.inventory import Listed
    from rffi.sources import Body
    from rffi_radio.files import Capture

app = typer.Typer()


@app.command()
@with_client
@with_settings
def enroll(
    client: "Client",
    settings: dict[str, Any],
    device: Annotated[str | None, typer.Argument(help="Letters, digits and ._:-", show_default=False)] = None,
    files: Annotated[list[Path] | None, typer.Argument(help="Captures of that device", show_default=False)] = None,
    folder: Annotated[
        Path | None, typer.Option("--from", help="Enrol a fleet from labelled SigMF, or from a folder for each device")
    ] = None,
    by_address: Annotated[
        bool, typer.Option("--by-address", help="Take only FILE..., and enrol every sender address in them")
    ] = False,
    inventory: Annotated[
        Path | None, typer.Option(help="With --by-address: a CSV of the addresses to enrol, and their device ids")
    ] = None,
    group: Annotated[int | None, typer.Option(min=0, help="One transmitter, as `rffi scan --group` numbers it")] = None,
    force: Annotated[bool, typer.Option("--force", help="Enrol in spite of a conflict")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="The device has a new radio: refuse the old one from now on")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a device's bursts to the gallery. Safe to run again: the same burst is stored once."""
    from rffi.client import ServiceError
    from rffi.sources import labelled_bodies, open_source
    from rffi_radio.files import labelled_captures
    from rffi_radio.files.capture import enrolment_timelines
    from rffi_radio.streams.plans import Watchlist

    if replace and (by_address or folder):
        raise typer.BadParameter("--replace takes one DEVICE, and captures of its new radio")
    if by_address and device and not folder and group is None:
        _enroll_addresses(client, settings, [Path(device), *(files or [])], inventory, force, as_json)
        return
    if by_address or inventory or (folder is None) == (device is None) or (device is not None and not files):
        raise typer.BadParameter("pass DEVICE FILE..., --from FOLDER, or --by-address FILE... [--inventory CSV]")
    watchlist, given = Watchlist.split(settings)
    if group is not None and (len(files or []) != 1 or watchlist.channels or watchlist.every_spreading_factor):
        raise typer.BadParameter("groups are numbered within one file, channel and spreading factor")
    # Every file is opened before any is sent, so that a missing setting leaves nothing half done.
    captures: list[tuple[Capture, str | None]]
    if folder:
        captures = list(labelled_captures(folder, given))
    else:
        captures = [(open_source(file, settings)[0], device) for file in _distinct(files or [])]
    failures, timelines = 0, enrolment_timelines(capture for capture, _ in captures)
    for capture, owner in _with_progress(captures):
        for label, bodies in labelled_bodies(*open_source(capture, settings), owner, timelines[capture]).items():
            faults = [] if bodies else [REASONS["no_burst"]]
            for body in bodies:
                try:
                    _report(
                        client.enroll(label, body, force=force, replace=replace, group=group), capture.name, as_json
                    )
                    replace = False  # the other captures add to the new radio's bursts
                except ServiceError as error:
                    if _ends_the_run(error):
                        raise
                    faults.append(_advise(error, as_json))
            for fault in faults:
                note(plain(f"error: {label} from {capture.name}: {fault}"))
            failures += len(faults)
    if failures:
        raise typer.Exit(1)


def _ends_the_run(error: "ServiceError") -> bool:
    """A key that may not force one device can still enrol the others."""
    return error.status in (401, 403) and error.problem.get("field") != "force"


def _enroll_addresses(
    client: "Client", settings: dict[str, Any], files: list[Path], inventory: Path | None, force: bool, as_json: bool
) -> None:
    from rffi.client import ServiceError
    from rffi.inventory import read_inventory
    from rffi.sources import addressed_bodies, open_source
    from rffi_radio.files.capture import enrolment_timelines

    owners = read_inventory(inventory) if inventory else None
    captures = [(open_source(file, settings)[0], None) for file in _distinct(files)]
    timelines = enrolment_timelines(capture for capture, _ in captures)
    heard: set[str] = set()
    flagged: set[str] = set()
    for capture, _ in _with_progress(captures):
        for address, bodies in addressed_bodies(*open_source(capture, settings), owners, timelines[capture]).items():
            heard.add(address)
            for body in bodies:
                try:
                    listed = owners[address] if owners else None
                    lasting = listed.addresses[0] if listed and len(listed.addresses) > 1 else None
                    enrolled = _enroll_address(client, address, listed and listed.device_id, body, force, lasting)
                    _report(enrolled, f"{address} in {capture.name}", as_json)
                    if listed:
                        _complete(client, enrolled["device_id"], listed)
                except ServiceError as error:
                    if _ends_the_run(error):
                        raise
                    flagged.add(address)
                    note(plain(f"error: {address} in {capture.name}: {_flag(error, address, as_json)}"))
    if unheard := sorted(address for address, listed in (owners or {}).items() if heard.isdisjoint(listed.addresses)):
        note(f"not heard, of the inventory's {len(owners or ())} addresses: {', '.join(unheard)}")
    note(f"{len(heard)} addresses heard, {len(flagged)} flagged" if heard else "no frame gave an address to enrol")
    if flagged or not heard:
        raise typer.Exit(1)


def _complete(client: "Client", device_id: str, listed: "Listed") -> None:
    """Keep what else the inventory says of a device: its DevEUI, and its name."""
    from rffi.client import ServiceError

    if len(listed.addresses) > 1 or listed.labels:
        try:
            device = client.device(device_id)
            addresses = sorted({*device["addresses"], *listed.addresses})
            client.update_device(device_id, addresses=addresses, labels=listed.labels | device["labels"])
        except ServiceError as error:
            note(plain(f"{device_id} did not get its name and other addresses: {error}"))


def _enroll_address(
    client: "Client", address: str, device: str | None, body: "Body", force: bool, lasting: str | None = None
) -> "Enrolled":
    """With no device named, the bursts go to the address's owner, or else to one named after it or its DevEUI."""
    from rffi.client import ServiceError

    # `force` would pass over a second radio, and which of the two is genuine is not for this command to guess.
    send = partial(client.enroll, source=body, address=address)
    try:
        return send(device or lasting or address)
    except ServiceError as error:
        kind = error.problem.get("kind")
        if kind == "address_taken" and not device:
            return _enroll_address(client, address, error.problem["details"]["device_id"], body, force)
        if force and kind in ("matches_another_device", "differs_from_earlier", "not_comparable"):
            return send(device or lasting or address, force=True)
        raise


def _flag(error: "ServiceError", address: str, as_json: bool) -> str:
    if as_json:
        print_json(error.problem | {"address": address})
    kind, details = error.problem.get("kind"), error.problem.get("details") or {}
    if kind == "several_transmitters":
        radios = [f"{group['bursts']} bursts at {group['cfo_hz']:+.0f} Hz" for group in details["groups"]]
        radios += [f"{details['strays']} strays"] if details["strays"] else []
        return f"it comes from more than one radio ({', '.join(radios)}); one may be a spoofer, so none was enrolled"
    if kind == "differs_from_earlier":
        ways_on = "--force if it is the same, `rffi enroll DEVICE FILE --replace` if it was swapped"
        return f"it comes from another radio than before, which may be a spoofer ({ways_on})"
    if kind == "matches_another_device" and not details.get("refused"):
        owner = details["device_id"]
        return f"its radio matches {owner} (`rffi devices address {owner} {address}` if so, --force if it is another)"
    return _advise(error, False)


def _distinct(files: list[Path]) -> list[Path]:
    """A shell pattern names both files of a SigMF pair."""
    return [file for file in files if file.suffix != ".sigmf-data" or file.with_suffix(".sigmf-meta") not in files]


def _with_progress(captures: Sequence[tuple["Capture", str | None]]) -> Iterable[tuple["Capture", str | None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    quiet = len(captures) == 1 or not console.is_terminal
    with Progress(console=console, transient=True, disable=quiet, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(captures, description="Enrolling")


def _report(enrolled: "Enrolled", name: str, as_json: bool) -> None:
    if as_json:
        print_json(enrolled)
        return
    skipped = "".join(f", {count} skipped as {reason}" for reason, count in enrolled["bursts_skipped"].items() if count)
    done = "already stored" if enrolled["replayed"] else "added"
    state: str = enrolled["state"]
    if why := enrolled.get("pending_reason"):
        state = f"pending: {why}" if state == "pending" else f"{state}, but pending on this receiver and setting: {why}"
    replaced = "its old radio is now refused; " if enrolled.get("replaced") else ""
    print(
        f"{enrolled['device_id']}: {enrolled['bursts_used']} bursts {done} from {plain(name)}{skipped}; "
        f"{replaced}{enrolled['bursts_total']} in all, {state}"
    )


def _advise(error: "ServiceError", as_json: bool) -> str:
    if as_json:
        print_json(error.problem)
    kind = error.problem.get("kind")
    if kind in ("differs_from_earlier", "not_comparable"):
        return f"{worded(error)} (--force, or --replace)"
    if kind != "several_transmitters":
        return f"{worded(error)} (--force)" if kind else worded(error)
    groups = error.problem["details"]["groups"]
    choices = (
        f"--group {g['group']}: {g['bursts']} bursts at {g['cfo_hz']:+.0f} Hz, {g['snr_db']:.0f} dB" for g in groups
    )
    return f"{worded(error)} ({'; '.join(choices)})"
