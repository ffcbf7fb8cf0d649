"""Train the starter models on simulated devices: `python -m rffi_training.starters`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from rffi_inference.model import Model
from rffi_radio.settings import Protocol
from rffi_radio.simulator.scene import usual_scene
from rffi_store.bundle import STARTERS, Bundle, bundle_files, starter, write_bundle
from rffi_store.manifest import HeldOut
from rffi_store.store import PROTOCOLS
from rffi_training.bundling import now, package, with_figures
from rffi_training.calibrating import fitted_calibration
from rffi_training.data.loading import simulated_table
from rffi_training.data.split import split_table
from rffi_training.evaluation.figures import figures
from rffi_training.evaluation.trial import run_trial
from rffi_training.fleets import HELD_OUT_SEED, training_fleets
from rffi_training.learning import centres_of, learn
from rffi_training.recipe import load_recipe

FLEETS = 800
FROM_SCRATCH = (
    "training.from_starter=false",
    "training.epochs=16",
    "training.steps=250",
    "training.learning_rate=0.004",
    "training.grid_update_epochs=3",
    "simulation.rehearsal_fleets=0",
)
HELD_OUT_FLEETS, ENROLLED, STRANGERS, PACKETS, PROBES = 5, 30, 20, 20, 6


def train_starter(protocol: Protocol, cache_dir: Path) -> dict[str, bytes]:
    recipe = load_recipe(protocol, FROM_SCRATCH)
    table = training_fleets(recipe.front_end, FLEETS, cache_dir)
    rows = np.arange(len(table))
    learned = learn(recipe, table, rows)
    # Only the embedding is of use to anyone, so the head keeps one fleet's devices rather than all of them.
    first = rows[table.context == 0]
    learned.network.head = centres_of(learned.network, table, first)
    learned = learned._replace(classes=np.unique(table.device[first]))
    return package(learned, recipe, table, rows, "simulated", cache_dir, starting=True)


def recalibrate_starter(protocol: Protocol, cache_dir: Path) -> dict[str, bytes]:
    """Keep all but the calibration of its scores and thresholds."""
    model, held = Model(starter(protocol), "cpu"), load_recipe(protocol).scorer
    manifest, before = model.bundle.manifest, model.bundle.manifest.calibration
    fitted = fitted_calibration(before.families, model.fingerprint_at, manifest.front_end, held, cache_dir, before)
    return bundle_files(manifest.model_copy(update={"created": now(), "calibration": fitted}), model.bundle.files())


def held_out(bundle: Bundle, fleets: int, cache_dir: Path) -> HeldOut:
    """The mean figures over fleets that nothing was trained, calibrated or tuned on."""
    found = []
    for seed in range(HELD_OUT_SEED, HELD_OUT_SEED + fleets):
        scene, devices = usual_scene(bundle.protocol, seed), range(ENROLLED + STRANGERS)
        table = simulated_table([scene], devices, {0: PACKETS, 1: PROBES}, bundle.manifest.front_end, cache_dir)
        found.append(figures(run_trial(bundle, table, split_table(table, table.names.devices[ENROLLED:]), cache_dir)))
    return HeldOut(
        split=f"{fleets} unseen fleets of {ENROLLED} devices and {STRANGERS} strangers, on another day, at 25 dB",
        figures={name: round(float(np.mean([fleet[name] for fleet in found])), 4) for name in found[0]},
        notes=["Simulated. `accuracy` is of the preamble's embedding alone, with no carrier offset or measurements."],
    )


def main(
    protocols: Annotated[list[str] | None, typer.Argument(help="wifi, lora, or by default both")] = None,
    cache_dir: Annotated[Path, typer.Option(help="Keeps the simulated features")] = Path("rffi-data/cache"),
    scorer_only: Annotated[bool, typer.Option(help="Only calibrate the scores and thresholds again")] = False,
) -> None:
    """Train the starter models, and replace those in the package."""
    torch.set_num_threads(1)
    for protocol in (protocol for protocol in PROTOCOLS if protocol in (protocols or PROTOCOLS)):
        files = (recalibrate_starter if scorer_only else train_starter)(protocol, cache_dir)
        with tempfile.TemporaryDirectory() as folder:
            draft = write_bundle(Path(folder) / "draft", files)
            files = with_figures(draft, held_out(draft, HELD_OUT_FLEETS, cache_dir))
        shutil.rmtree(STARTERS / protocol, ignore_errors=True)
        print(protocol, write_bundle(STARTERS / protocol, files).manifest.held_out.figures)


if __name__ == "__main__":
    typer.run(main)
