"""The KAN paper's experiments: `python -m benchmarks.papers.kan [DATA]`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks.papers import baselines
from benchmarks.papers.common import (
    FLEET_SEED,
    FOLDER,
    Folder,
    Results,
    Scores,
    accuracy,
    offset_accuracy,
    percent,
    print_table,
    timed_learn,
)
from rffi_radio.front_end import FrontEndSpec
from rffi_radio.samples import decode, encode
from rffi_radio.simulator.scene import Scene, usual_scene
from rffi_training.data.loading import Source, analyse
from rffi_training.data.split import day_order
from rffi_training.data.stretches import Stretch, simulate_stretches
from rffi_training.data.table import Table, cached_table
from rffi_training.networks.network import Network
from rffi_training.recipe import load_recipe

DEVICES, RECEIVERS, DAYS, SNR_DB = 6, 12, 4, 30  # the first three as in ManySig
SCENARIOS = (1, 2, 3)
EQUALISERS = ("none", "mmse", "zf")
HEADS = {"KAN head": (), "FC head": ("network.layers=dense",)}
BASELINES: dict[str, Callable[[int], Network]] = {
    "WiSig CNN": baselines.wisig_cnn,
    "MLP": baselines.mlp,
    "LSTM": baselines.lstm,
    "STFT + CNN": baselines.stft_cnn,
    "wavelet + CNN": baselines.wavelet_cnn,
}
NARROW = ("network.channels=[8,16,32,64]", "network.blocks=1")


@dataclass
class Experiment:
    source: Source | None
    packets: int
    seeds: int
    size: Sequence[str]
    equaliser: str
    folder: Path

    def __post_init__(self) -> None:
        self.results = Results(self.folder, "kan", (self.source or self.packets, self.size))

    def table(self, spec: FrontEndSpec, snr_db: float | None) -> Table:
        if self.source and snr_db is None:
            return self.source.table(spec, self.folder)
        if self.source and not self.source.has_samples:
            raise ValueError("WiSig rows cannot be equalised again after noise is added")
        usual = usual_scene("wifi").settings
        scenes = [Scene(usual.but(receiver=f"rx-{n}"), FLEET_SEED, (SNR_DB, SNR_DB)) for n in range(RECEIVERS)]
        simulated = simulate_stretches(scenes, range(DEVICES), dict.fromkeys(range(DAYS), self.packets))
        stretches = _with_noise(self.source.stretches() if self.source else simulated, snr_db)
        identity = self.source.table(spec, self.folder).key if self.source else (scenes, self.packets)
        return cached_table(self.folder, (identity, spec, snr_db), lambda: analyse(stretches, spec))

    def train(self, model: str, days: int, changes: Sequence[str], snr_db: float | None, seed: int) -> Scores:
        """Train on the first `days`, less a shuffled tenth for the same-day test; the last day is the other test."""
        if model == "wifi":
            recipe = load_recipe("wifi")
        else:
            # As in WiSig's rows, on which the paper's tables were made.
            recipe = load_recipe("wifi-paper", ["front_end.keep_cfo=true", *self.size, *HEADS.get(model, ()), *changes])
        if model in BASELINES:  # the paper gives WiSig's CNN all 150 epochs; these stop when they have had their time
            recipe = recipe.model_copy(update={"training": recipe.training.model_copy(update={"patience": 15})})
        table = self.table(recipe.front_end, snr_db)
        day = day_order(table)
        if days > day.max():
            raise ValueError(f"D{days} needs {days + 1} days, and the data has {day.max() + 1}")
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(day < days))
        same, train = np.split(rows, [len(rows) // 10])
        tests = {"same": same, "different": np.flatnonzero(day == day.max())}
        if model == "CFO only":
            return {name: offset_accuracy(table, train, test) for name, test in tests.items()} | {"seconds": 0}
        torch.manual_seed(seed)
        network = BASELINES[model](len(np.unique(table.device[train]))) if model in BASELINES else None
        learned, seconds = timed_learn(recipe, table, train, seed, self.folder, network)
        scores = {name: accuracy(learned, table, test) for name, test in tests.items()}
        return scores | {"seconds": seconds, "epochs": len(learned.history)}

    def cells(
        self, model: str, days: int, *changes: str, equaliser: str = "", snr_db: float | None = None
    ) -> list[str]:
        """Different day, same day, epochs and seconds over the seeds; or a refusal of what the data cannot support."""
        changes = (f"front_end.equaliser={equaliser or self.equaliser}", *changes)
        keys = [(model, days, changes, snr_db, seed) for seed in range(self.seeds)]
        try:
            runs = [self.results.get(key, partial(self.train, *key)) for key in keys]
        except ValueError as error:
            print(f"refused: {model}, D{days}, {', '.join(changes)}: {error}", file=sys.stderr)
            return ["refused"] * 4
        means = {name: np.mean([run.get(name, 0) for run in runs]) for name in ("same", "epochs", "seconds")}
        different = percent([run["different"] for run in runs])
        return [different, percent([means["same"]]), f"{means['epochs']:.0f}", f"{means['seconds']:.1f}"]

    def across_scenarios(self, model: str, *changes: str, equaliser: str = "") -> list[str]:
        scenarios = (self.cells(model, days, *changes, equaliser=equaliser) for days in SCENARIOS)
        different, same, _, seconds = zip(*scenarios, strict=True)
        return [*different, " / ".join(same), " / ".join(seconds)]


def _with_noise(stretches: Iterable[Stretch], snr_db: float | None) -> Iterator[Stretch]:
    """White noise, `snr_db` below each piece's own mean power within the signal's bandwidth."""
    random = np.random.default_rng(0)
    for stretch in stretches:
        settings, chunks = stretch.settings, []
        for samples in (decode(chunk, settings.datatype) for chunk in stretch.chunks):
            power = 0 if snr_db is None else samples.var() * settings.sample_rate / 20e6 / 10 ** (snr_db / 10)
            noise = np.sqrt(power / 2) * random.standard_normal(2 * len(samples)).view(complex)
            chunks.append(encode(samples + noise, "cf32_le"))
        yield stretch._replace(chunks=chunks, settings=settings.but(datatype="cf32_le"))


def _main_rows(run: Experiment) -> Iterator[list[str]]:
    for equaliser in EQUALISERS:
        for model in (*HEADS, "WiSig CNN"):
            yield [equaliser, model, *run.across_scenarios(model, equaliser=equaliser)]
    yield [f"{run.equaliser}, CFO removed", "KAN head", *run.across_scenarios("KAN head", "front_end.keep_cfo=false")]
    yield ["", "CFO only", *run.across_scenarios("CFO only")]
    yield ["preamble's fit, CFO removed", "our `wifi`", *run.across_scenarios("wifi")]


def main(
    data: Annotated[Path | None, typer.Argument(help="WiSig, ManySig-ZF or captures", show_default="simulated")] = None,
    packets: Annotated[int, typer.Option(help="Simulated, for each device, receiver and day")] = 8,
    seeds: int = 3,
    full_size: Annotated[bool, typer.Option("--full-size", help="The paper's widths, not an eighth of them")] = False,
    equaliser: Annotated[str, typer.Option(help="For all but the main table; ManySig has only mmse")] = "zf",
    folder: Folder = FOLDER,
) -> None:
    """Print the KAN paper's tables for a data set. Accuracies are percentages, on a different day unless marked."""
    run = Experiment(data and Source(data), packets, seeds, () if full_size else NARROW, equaliser, folder)
    scenarios = [f"D{days}" for days in SCENARIOS]
    head = ["equaliser", "network", *scenarios, "same day, D1 / D2 / D3", "training, s"]
    print_table("Equalisers and networks", head, _main_rows(run))
    head = ["D1", "same day", "epochs", "training, s"]
    rows = ([model, *run.cells(model, 1)] for model in BASELINES if model != "WiSig CNN")
    print_table("Other baselines", ["network", *head], rows)
    sweep = (5, 10, 15, 20)
    rows = (
        [kind, *(run.cells("KAN head", 1, equaliser=kind, snr_db=db)[0] for db in sweep)] for kind in EQUALISERS[1:]
    )
    print_table("Added noise, D1", ["equaliser", *(f"{db} dB" for db in sweep)], rows)
    changes = [f"spline_order={order}" for order in (2, 4, 5)] + [f"grid_eps={eps}" for eps in (0.01, 0.05, 0.1)]
    rows = ([change, *run.cells("KAN head", 1, f"network.{change}")] for change in changes)
    print_table("Splines", ["change", *head], chain([["order 3, eps 0.02", *run.cells("KAN head", 1)]], rows))


if __name__ == "__main__":
    typer.run(main)
