"""Damage, wrong settings and missing packets, with the starter models: `python -m benchmarks.faults`."""

import os
from typing import Annotated

import typer

from benchmarks.faults import damage, misses, settings
from rffi.throwaway import throwaway_service

REAL = [damage.damaged, damage.undamaged, settings.wrong_settings]
SIMULATED = [damage.unusual_radios, misses.missed]
COUNTS = ("packets", "cases", "missed", "extra", "enrolled")


def main(names: Annotated[list[str] | None, typer.Argument(help="By default all that can run.")] = None) -> None:
    """The real trials run when RFFI_RECORDINGS names the recordings' folder."""
    trials = {trial.__name__: trial for trial in (REAL if "RFFI_RECORDINGS" in os.environ else []) + SIMULATED}
    if unknown := set(names or ()) - trials.keys():
        raise typer.BadParameter(f"cannot run {', '.join(unknown)}; choose from {', '.join(trials)}")
    with throwaway_service() as service:
        for name in names or trials:
            for title, figures in trials[name](service.wait()):
                cells = (f"{key} {value}" if key in COUNTS else f"{key} {value:.1%}" for key, value in figures.items())
                print("real" if trials[name] in REAL else "simulated", title, ", ".join(cells), sep=" | ", flush=True)


typer.run(main)
