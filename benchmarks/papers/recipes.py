"""Our recipes against the papers' at full size, on one simulated split: `python -m benchmarks.papers.recipes`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer

from benchmarks.papers.common import FLEET_SEED, FOLDER, Folder, Results, Scores, accuracy, print_table, timed_learn
from rffi_radio.simulator.scene import usual_scene
from rffi_store.bundle import EMBEDDING
from rffi_store.runtime import seconds_per_call
from rffi_store.sessions import CpuGraph
from rffi_store.store import PROTOCOLS
from rffi_training.data.loading import simulated_table
from rffi_training.data.split import split_table
from rffi_training.export import export
from rffi_training.recipe import load_recipe

COLUMNS = {
    "errors": "errors, %",
    "seconds": "training, s",
    "alone": "one burst, µs",
    "batched": "per burst of 32, µs",
    "parameters": "parameters, thousands",
}


def measure(name: str, devices: int, days: int, packets: int, folder: Path) -> Scores:
    recipe = load_recipe(name)
    scene = usual_scene(recipe.front_end.protocol, FLEET_SEED)
    table = simulated_table([scene], range(devices), range(days), packets, recipe.front_end, folder)
    split = split_table(table)
    learned, seconds = timed_learn(recipe, table, split.train, 0, folder)
    features = np.array(table.bursts.features[:32])
    graph = CpuGraph(export(learned.network, features)[EMBEDDING])
    return {
        "errors": 100 * (1 - accuracy(learned, table, split.test)),
        "seconds": seconds,
        "alone": 1e6 * seconds_per_call(graph, features[:1]),
        "batched": 1e6 * seconds_per_call(graph, features) / len(features),
        "parameters": sum(weights.numel() for weights in learned.network.parameters()) / 1000,
    }


def main(devices: int = 20, days: int = 4, packets: int = 20, folder: Folder = FOLDER) -> None:
    """Train each recipe on all days but the last, on one thread, and name the last day's bursts by its logits."""
    torch.set_num_threads(1)
    results = Results(folder, "recipes", (devices, days, packets))

    def rows() -> Iterator[list[str]]:
        for protocol in PROTOCOLS:
            names = (f"{protocol}-paper", protocol)
            theirs, ours = (results.get(n, partial(measure, n, devices, days, packets, folder)) for n in names)
            for name, scores in zip(names, (theirs, ours), strict=True):
                yield [f"`{name}`", *(f"{scores[column]:,.1f}" for column in COLUMNS)]
            yield ["ratio", *(f"{theirs[c] / ours[c]:.1f}x" if ours[c] else "" for c in COLUMNS)]

    print_table("Recipes", ["recipe", *COLUMNS.values()], rows())


if __name__ == "__main__":
    typer.run(main)
