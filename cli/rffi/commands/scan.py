"""`rffi scan`."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, with_client, with_settings
from rffi.output import REASONS, burst_line, damage_of, explanation, note, outcome, print_json, print_table, say

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer()


@app.command()
@with_client
@with_settings
def scan(
    client: "Client",
    settings: dict[str, Any],
    file: Annotated[Path, typer.Argument(help="A capture, or - for raw samples on standard input", show_default=False)],
    group: Annotated[bool, typer.Option("--group", help="Sort the bursts by transmitter, to enrol one")] = False,
    decode: Annotated[bool, typer.Option("--decode", help="Verify each frame against its sender address")] = False,
    annotate: Annotated[bool, typer.Option("--annotate", help="Write the verdicts as SigMF annotations")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a verdict for each burst in a capture or a live stream; with --json, as JSON lines."""
    from rffi.live import Tally
    from rffi.sources import open_source

    tally, annotations = Tally(note), None
    verdicts: Iterable[Mapping[str, Any]]
    if str(file) == "-":
        if group or annotate or sys.stdin.isatty():
            raise typer.BadParameter("- needs a pipe, and --group and --annotate need a file")
        # Unbuffered, because Python cannot exit while a thread waits in a buffered read.
        pipe = os.fdopen(sys.stdin.fileno(), "rb", 0, closefd=False)
        verdicts = client.watch(pipe, decode=decode, tally=tally, **settings)
    else:
        capture = open_source(file, settings)[0]
        if annotate:
            from rffi_radio.files.annotations import Annotations

            annotations = Annotations(capture)
        if group:
            verdicts = client.scan(capture, group=True, decode=decode, **settings)
        else:
            verdicts = client.watch(capture, decode=decode, tally=tally, **settings)
    decisions: Counter[str] = Counter()
    damaged = 0
    try:
        for verdict in verdicts:
            burst = verdict["bursts"][0]
            decisions[verdict["decision"]] += 1
            damaged += verdict["reason"] == "damaged"
            if as_json:
                print_json(verdict)
            else:
                say(_line(verdict))
            if annotations:
                annotations.add(burst, outcome(verdict), explanation(verdict))
    finally:
        counts = [f"{count} {decision}" for decision, count in decisions.most_common()]
        lost = {"dropped": tally.dropped, "not sent": tally.waiting, "not confirmed by the service": tally.unconfirmed}
        counts += [f"{count} more {fate}" for fate, count in lost.items() if count]
        if counts:
            note(f"{decisions.total()} bursts judged: {', '.join(counts)}")
    if damaged:
        note(f"{damaged} damaged, or read with the wrong settings: `rffi inspect` says what to change")
    if not decisions:
        note(REASONS["no_burst"])
    if group and decisions and not as_json:
        _print_groups(verdicts)
    if annotations:
        annotations.save()
        note(f"annotations are in {annotations.path}")


def _line(verdict: Mapping[str, Any]) -> str:
    address = f"{verdict['claimed_address'] or '-':17}  " if "claimed_address" in verdict else ""
    refused = verdict.get("claimed_device") and verdict["decision"] != "accept"
    claim = f" (claims {verdict['claimed_device']})" if refused else ""
    result = f"{verdict['decision']:12}  {outcome(verdict)}{damage_of(verdict)}{claim}"
    return f"{burst_line(verdict['bursts'][0])}  {address}{result}"


def _print_groups(verdicts: Iterable[Mapping[str, Any]]) -> None:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict["bursts"][0]["group"]].append(verdict)
    rows = [
        (
            number if number >= 0 else "strays",
            len(members),
            f"{median(verdict['bursts'][0]['cfo_hz'] for verdict in members):+.0f} Hz",
            f"{median(verdict['bursts'][0]['snr_db'] for verdict in members):.1f} dB",
            Counter(map(outcome, members)).most_common(1)[0][0],
        )
        for number, members in sorted(groups.items(), key=lambda item: (item[0] < 0, item[0]))
    ]
    say()
    print_table(("group", "bursts", "offset", "SNR", "mostly"), rows)
    note("To enrol one: rffi enroll DEVICE FILE --group N, with the same settings")
