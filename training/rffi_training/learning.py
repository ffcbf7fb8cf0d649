"""From a recipe and a table's rows to a trained network."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from rffi_radio.bursts import Bursts
from rffi_radio.dsp.arrays import Floats, Ints
from rffi_store.bundle import starter
from rffi_training.data.split import VALIDATION_SHARE, last_share
from rffi_training.data.table import Table, groups
from rffi_training.episodes import TooFewDevices
from rffi_training.export import load_embedders
from rffi_training.networks.fitted import FitEmbedder
from rffi_training.networks.network import Centres, Network, Standardise, build_network
from rffi_training.objectives import Classify, Objective, OpenSet
from rffi_training.recipe import Recipe
from rffi_training.trainer import Epoch, Lesson, fit

STATISTICS_ROWS = 20_000
NOISY_BELOW_DB = 20.0  # about where a burst's noise is as large as a day's changes


class Learned(NamedTuple):
    network: Network
    classes: Ints
    """The device number behind each logit."""
    history: list[Epoch]
    seed: int


def learn(
    recipe: Recipe,
    table: Table,
    rows: Ints,
    seed: int = 0,
    *,
    rehearsal: Table | None = None,
    checkpoint: Path | None = None,
    network: Network | None = None,
) -> Learned:
    """Train on `rows`. `rehearsal` holds simulated devices, which keep a small fleet from narrowing the embedding."""
    spec, features = recipe.training, table.bursts.features
    classes = np.unique(table.device[rows])
    validation = last_share(table, rows, VALIDATION_SHARE) if spec.patience else rows[:0]
    train = rows[~np.isin(rows, validation)]
    torch.manual_seed(seed)
    network = network or build_network(recipe, len(classes))
    some = _sample(table, train)
    if rehearsal:  # the networks must serve its bursts too, and it may have the only whole frames
        some = Bursts.join([some, _sample(rehearsal, np.arange(len(rehearsal)))])
    frames = some.frames[some.framed]
    if spec.from_starter:
        _start_from_starter(network, recipe)
    else:
        _standardise(network.embedder, some.features)
        _standardise(network.frame_embedder, frames)

    labels = np.searchsorted(classes, table.device)
    objectives: list[Objective] = [Classify(table, train, labels, spec.batch)]
    if recipe.open_set:
        objectives = _open_set(table, train, spec.batch)
        objectives += _open_set(rehearsal, np.arange(len(rehearsal)), spec.batch) if rehearsal else []
        if len(objectives) == 1 and not spec.from_starter:
            raise ValueError(
                "the data has too few whole frames to train the frame's network from scratch; "
                "set simulation.rehearsal_fleets above 0, or training.from_starter=true"
            )
    history = fit(network, Lesson(objectives, features, labels, train, validation, frames), spec, seed, checkpoint)
    if recipe.open_set:
        network.head = centres_of(network, table, train)
    return Learned(network, classes, history, seed)


def _sample(table: Table, rows: Ints) -> Bursts:
    return table.bursts.take(rows[:: 1 + len(rows) // STATISTICS_ROWS])


def _open_set(table: Table, rows: Ints, batch: int) -> list[Objective]:
    objectives: list[Objective] = [OpenSet(table, rows, batch)]
    with suppress(TooFewDevices):  # the recordings stop after their preambles
        objectives.append(OpenSet(table, rows, batch, frames=True))
    return objectives


def centres_of(network: Network, table: Table, rows: Ints) -> Centres:
    """A head that names the nearest of those rows' devices."""
    embedding = network.embed(table.bursts.features, rows).chunk(2, 1)[0].numpy()  # without its errors
    head = Centres(embedding.shape[1], len(np.unique(table.device[rows])))
    head.place(torch.tensor(device_means(embedding, table, rows)))
    return head


def device_means(values: Floats, table: Table, rows: Ints) -> Floats:
    """values: [row, value] to [device, value] in order of device number; noisy bursts count for less."""
    weight = 1 / (1 + 10 ** ((NOISY_BELOW_DB - table.bursts.snr_db[rows]) / 10))
    devices = groups(np.arange(len(rows)), table.device[rows])
    return np.array([np.average(values[own], 0, weight[own]) for own in devices])


def _start_from_starter(network: Network, recipe: Recipe) -> None:
    bundle = starter(recipe.front_end.protocol)
    if (recipe.front_end, recipe.network.model_dump()) != (
        bundle.manifest.front_end,
        bundle.manifest.recipe["network"],
    ):
        raise ValueError("this front end or network is not the starter model's; set training.from_starter=false")
    load_embedders(network, bundle)


def _standardise(embedder: torch.nn.Module | None, features: Floats) -> None:
    for module in embedder.modules() if embedder and len(features) else ():
        if isinstance(module, Standardise | FitEmbedder):
            module.fit(torch.tensor(features))
