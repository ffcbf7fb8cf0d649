"""What the experiments share: their data, one training run, and results that are kept as they finish."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from rffi_radio.dsp.arrays import Ints
from rffi_training.data.table import Table, groups
from rffi_training.evaluation.judging import nearest
from rffi_training.jobs import rehearsal_for
from rffi_training.learning import Learned, learn
from rffi_training.networks.network import Network
from rffi_training.recipe import Recipe

Scores = dict[str, float]
Folder = Annotated[Path, typer.Option(help="Keeps features and results; a second run continues the first")]
FOLDER = Path("rffi-data/papers")
FLEET_SEED = 5000  # no model was trained, calibrated or tuned on this fleet


class Results:
    """One JSON line for each finished run."""

    def __init__(self, folder: Path, experiment: str, scale: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._scale = folder / f"{experiment}.jsonl", repr(scale)
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self._done = {line["run"]: line["scores"] for line in map(json.loads, lines)}

    def get(self, key: object, run: Callable[[], Scores]) -> Scores:
        name = f"{self._scale} {key!r}"
        if name not in self._done:
            self._done[name] = run()
            with self._path.open("a") as file:
                print(json.dumps({"run": name, "scores": self._done[name]}), file=file)
        return self._done[name]


def timed_learn(
    recipe: Recipe, table: Table, rows: Ints, seed: int, folder: Path, network: Network | None = None
) -> tuple[Learned, float]:
    """Return the network and the seconds that training took, features being ready: of CPU, or on a GPU of the clock."""
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    rehearsal = rehearsal_for(recipe, folder)
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # the first optimiser spends a second on imports
    started = clock()
    return learn(recipe, table, rows, seed, rehearsal=rehearsal, network=network), clock() - started


@torch.no_grad()
def accuracy(learned: Learned, table: Table, rows: Ints) -> float:
    logits = learned.network.head(learned.network.embed(table.bursts.features, rows))
    return float(np.mean(learned.classes[logits.argmax(1)] == table.device[rows]))


def offset_accuracy(table: Table, train: Ints, test: Ints) -> float:
    """Name the device whose mean carrier offset at that receiver is nearest."""
    offsets, right = table.bursts.cfo_hz[:, None], 0
    for rows in groups(test, table.context):
        if devices := groups(train[table.context[train] == table.context[rows[0]]], table.device):
            named = nearest(np.array([offsets[own].mean(0) for own in devices]), offsets[rows])
            right += np.sum(table.device[[own[0] for own in devices]][named] == table.device[rows])
    return right / len(test)


def percent(shares: Sequence[float]) -> str:
    """The mean, and the standard deviation where there are several."""
    spread = f" ± {100 * np.std(shares, ddof=1):.1f}" if len(shares) > 1 else ""
    return f"{100 * np.mean(shares):.1f}{spread}"


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as each is ready."""
    print(f"\n{title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
