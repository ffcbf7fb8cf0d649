"""From a trained network to a bundle: export it, and calibrate the scorer to it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rffi_inference.fingerprinting import Fingerprinter
from rffi_inference.sessions import CpuGraph
from rffi_matching.calibration import Calibration, Variation
from rffi_radio.dsp.arrays import Ints
from rffi_radio.front_end import FrontEnd
from rffi_store.bundle import EMBEDDING, FRAME, Bundle, bundle_files, starter
from rffi_store.format_1 import format_1_weights
from rffi_store.manifest import DataSummary, HeldOut, Manifest, TrainingRun
from rffi_training.calibrating import covariances, fitted_calibration, labelled_fleets, with_flawless, with_own_fleets
from rffi_training.data.table import Table
from rffi_training.export import export
from rffi_training.fleets import calibration_fleets, flawless_fleets
from rffi_training.learning import Learned
from rffi_training.recipe import Recipe

PARITY_ROWS = 64


def package(
    learned: Learned, recipe: Recipe, table: Table, rows: Ints, source: str, cache_dir: Path, *, starting: bool = False
) -> dict[str, bytes]:
    """Return the files of a bundle that has no held-out figures yet. `rows` are those that it was trained on.

    starting: it is a starter, so the scorer's weights are fitted for it. Any other takes weights that were fitted
    for its front end, and adds what its own devices show to the covariances.
    """
    spec = recipe.front_end
    flawless = flawless_fleets(spec, cache_dir)
    frames = flawless.bursts.frames[np.flatnonzero(flawless.bursts.framed)[:PARITY_ROWS]]
    networks = export(learned.network, table.bursts.features[rows[:: 1 + len(rows) // PARITY_ROWS]], frames)
    fingerprinter = _fingerprinter(networks, recipe)
    if recipe.training.from_starter:  # fine-tuning keeps the network near the starter's, by rehearsing its devices
        families = starter(spec.protocol).manifest.calibration.families
    else:
        families = covariances(fingerprinter, calibration_fleets(spec, recipe.simulation.calibration_fleets, cache_dir))
    if starting:
        calibration = fitted_calibration(families, fingerprinter, spec, recipe.scorer, cache_dir)
    else:
        calibration = _with_usual_weights(families, recipe)
    calibration = with_flawless(calibration, fingerprinter, flawless)
    if not starting and table.bursts.measurements.size:
        calibration = with_own_fleets(calibration, list(labelled_fleets(fingerprinter, table, rows)))
    devices, days = (len(np.unique(label[rows])) for label in (table.device, table.day))
    manifest = Manifest(
        created=now(),
        front_end=spec,
        embedding_size=recipe.network.embedding,
        calibration=calibration,
        classes=[table.names.devices[device] for device in learned.classes],
        recipe=recipe.model_dump(mode="json", exclude={"front_end"}),
        data=DataSummary(source=source, devices=devices, days=days, bursts=len(rows)),
        training=TrainingRun(seed=learned.seed, epochs=[epoch.measured() for epoch in learned.history]),
    )
    return bundle_files(manifest, networks)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def with_figures(bundle: Bundle, held_out: HeldOut) -> dict[str, bytes]:
    return bundle_files(bundle.manifest.model_copy(update={"held_out": held_out}), bundle.files())


def _fingerprinter(networks: Mapping[str, bytes], recipe: Recipe) -> Fingerprinter:
    embed_frame = CpuGraph(networks[FRAME]) if FRAME in networks else None
    layout = FrontEnd(recipe.front_end).frame_layout
    return Fingerprinter(recipe.network.embedding, CpuGraph(networks[EMBEDDING]), embed_frame, layout)


def _with_usual_weights(families: dict[str, Variation], recipe: Recipe) -> Calibration:
    protocol = recipe.front_end.protocol
    if recipe.open_set:
        return starter(protocol).manifest.calibration.model_copy(update={"families": families})
    return Calibration.model_validate({"families": families} | format_1_weights(protocol))
