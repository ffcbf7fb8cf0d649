"""A trial as JSON, and its bursts as arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rffi_training.data.split import TEST_DAY
from rffi_training.data.table import groups
from rffi_training.evaluation.ablations import ablations
from rffi_training.evaluation.figures import confusion, figures_with_intervals
from rffi_training.evaluation.noise import Point
from rffi_training.evaluation.trial import Trial

LOOK_ALIKES = 10


def summarise(trial: Trial, data: str, seed: int = 0, sweep: Sequence[Point] = ()) -> dict[str, Any]:
    """seed: that of the split."""
    names, bundle = np.array(trial.table.names.devices), trial.judge.model.bundle
    manifest = bundle.manifest.model_dump(mode="json", exclude={"calibration"})
    return {
        "model": bundle.name,
        "checksum": bundle.checksum,
        "recipe": manifest["recipe"] | {"front_end": manifest["front_end"]},
        "trained_on": manifest["data"],
        "training": manifest["training"],
        "data": data,
        "split": trial.split.description,
        "seed": seed,
        "notes": trial.notes,
        "devices": names[trial.enrolled].tolist(),
        "strangers": names[np.unique(trial.truth[~trial.genuine])].tolist(),
        "bursts": {"tested": len(trial.split.test), "unusable": trial.table.names.unusable},
        "figures": {name: figure._asdict() for name, figure in figures_with_intervals(trial).items()},
        "ablations": {
            row: {name: figure._asdict() for name, figure in figures.items()}
            for row, figures in ablations(trial).items()
        },
        "accuracy_by_snr": [point._asdict() for point in sweep],
        "confusion": confusion(trial)[np.ix_(trial.enrolled, trial.enrolled)].tolist(),
        "look_alikes": look_alikes(trial),
    }


def save_bursts(trial: Trial, path: Path) -> None:
    """One row for each test burst. A device that could not be named is the empty string."""
    table, rows, verdicts = trial.table, trial.split.test, trial.verdicts
    devices = np.array([*table.names.devices, ""])  # -1 is nobody
    np.savez_compressed(
        path,
        device=devices[trial.truth],
        day=np.array([name.removeprefix(TEST_DAY) for name in table.names.days])[table.day[rows]],
        enrolled=trial.genuine,
        snr_db=table.bursts.snr_db[rows],
        cfo_hz=table.bursts.cfo_hz[rows],
        embedding=trial.embedding,
        fingerprint=trial.fingerprints.values,
        fingerprint_errors=trial.fingerprints.errors,
        named=devices[trial.named],
        candidate=devices[verdicts.candidate],
        score=verdicts.score,
        confidence=verdicts.confidence,
        accepted=verdicts.accepted,
    )


def look_alikes(trial: Trial) -> list[dict[str, Any]]:
    """The closest pairs in the embedding: the gap between their means, in their spread along that same line."""
    devices = groups(np.flatnonzero(trial.genuine), trial.truth)
    centres = np.array([trial.embedding[rows].mean(0) for rows in devices])
    squared_gaps, variances = np.empty((2, len(devices), len(devices)))
    for one, rows in enumerate(devices):
        lines = centres - centres[one]
        squared_gaps[one], variances[one] = np.square(lines).sum(1), (trial.embedding[rows] @ lines.T).var(0)
    first, second = np.triu_indices(len(devices), 1)
    separations = (squared_gaps / np.sqrt((variances + variances.T) / 2 + 1e-12))[first, second]
    counts, numbers = confusion(trial), [trial.truth[rows[0]] for rows in devices]
    pairs = [(numbers[first[i]], numbers[second[i]], separations[i]) for i in np.argsort(separations)[:LOOK_ALIKES]]
    return [
        {
            "devices": [trial.table.names.devices[a], trial.table.names.devices[b]],
            "separation": float(separation),
            "confused": int(counts[a, b] + counts[b, a]),
        }
        for a, b, separation in pairs
    ]
