"""Fit the scorer's weights for bundles of format 1: `python -m rffi_training.format_1 BUNDLE...`, on their starters."""

from pathlib import Path
from typing import Annotated

import typer

from rffi_inference.model import Model
from rffi_store.bundle import Bundle
from rffi_store.format_1 import weights_path
from rffi_training.calibrating import fitted_calibration


def main(
    bundles: list[Path],
    cache_dir: Annotated[Path, typer.Option(help="Keeps the simulated features")] = Path("rffi-data/cache"),
) -> None:
    for bundle in map(Bundle.open, bundles):
        model = Model(bundle, "cpu")
        families = model.calibration.families
        fitted = fitted_calibration(families, model.fingerprint_at, model.front_end.spec, {}, cache_dir)
        weights_path(bundle.protocol).write_text(fitted.model_dump_json(exclude={"families"}) + "\n")


if __name__ == "__main__":
    typer.run(main)
