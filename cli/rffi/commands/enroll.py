"""`rffi enroll`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client, with_settings
from rffi.output import REASONS, note, plain, print_json

if TYPE_CHECKING:
    from rffi.client import Client, Enrolled, ServiceError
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
    group: Annotated[int | None, typer.Option(min=0, help="One transmitter, as `rffi scan --group` numbers it")] = None,
    force: Annotated[bool, typer.Option("--force", help="Enrol in spite of a conflict")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a device's bursts to the gallery. Safe to run again: the same samples are stored once."""
    from rffi.client import ServiceError
    from rffi.sources import labelled_bodies, open_source
    from rffi_radio.files import labelled_captures
    from rffi_radio.plans import Watchlist

    if (folder is None) == (device is None) or (device is not None and not files):
        raise typer.BadParameter("pass DEVICE FILE..., or --from FOLDER")
    if group is not None and (len(files or []) != 1 or Watchlist.split(settings)[0] != (None, False)):
        raise typer.BadParameter("groups are numbered within one file, channel and spreading factor")
    # Every file is opened before any is sent, so that a missing setting leaves nothing half done.
    captures: list[tuple[Capture, str | None]]
    if folder:
        captures = list(labelled_captures(folder, Watchlist.split(settings)[1]))
    else:
        captures = [(open_source(file, settings)[0], device) for file in _distinct(files or [])]
    failures = 0
    for capture, owner in _with_progress(captures):
        for label, bodies in labelled_bodies(*open_source(capture, settings), owner).items():
            faults = [] if bodies else [REASONS["no_burst"]]
            for body in bodies:
                try:
                    _report(client.enroll(label, body, force=force, group=group), capture.name, as_json)
                except ServiceError as error:
                    if error.status in (401, 403):
                        raise
                    faults.append(_advise(error, as_json))
            for fault in faults:
                note(plain(f"error: {label} from {capture.name}: {fault}"))
            failures += len(faults)
    if failures:
        raise typer.Exit(1)


def _distinct(files: list[Path]) -> list[Path]:
    """A shell pattern names both files of a SigMF pair."""
    return [file for file in files if file.suffix != ".sigmf-data" or file.with_suffix(".sigmf-meta") not in files]


def _with_progress(captures: list[tuple["Capture", str | None]]) -> Iterable[tuple["Capture", str | None]]:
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
    state = "pending until it has more" if enrolled["state"] == "pending" else enrolled["state"]
    print(
        f"{enrolled['device_id']}: {enrolled['bursts_used']} bursts {done} from {plain(name)}{skipped}; "
        f"{enrolled['bursts_total']} in all, {state}"
    )


def _advise(error: "ServiceError", as_json: bool) -> str:
    if as_json:
        print_json(error.problem)
    if error.problem.get("kind") != "several_transmitters":
        return f"{error} (--force)" if error.problem.get("kind") else str(error)
    groups = error.problem["details"]["groups"]
    choices = (
        f"--group {g['group']}: {g['bursts']} bursts at {g['cfo_hz']:+.0f} Hz, {g['snr_db']:.0f} dB" for g in groups
    )
    return f"{error} ({'; '.join(choices)})"
