"""What `rffi train` and `rffi evaluate` do, from a data set's path to a bundle or a report."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rffi_store.bundle import Bundle, starter, write_bundle
from rffi_store.manifest import HeldOut
from rffi_store.store import ModelStore
from rffi_training.bundling import package, with_figures
from rffi_training.data.loading import Source
from rffi_training.data.split import Split, choose_strangers, split_table
from rffi_training.data.table import Table
from rffi_training.data.wisig import EqualiserNotHeld
from rffi_training.evaluation.figures import figures
from rffi_training.evaluation.gate import objections
from rffi_training.evaluation.trial import Trial, run_trial
from rffi_training.fleets import training_fleets
from rffi_training.learning import learn
from rffi_training.progress import console
from rffi_training.recipe import Recipe


@dataclass(frozen=True)
class Job:
    source: Source
    cache_dir: Path
    seed: int = 0
    strangers: int | None = None
    shuffled: bool = False

    def split(self, table: Table, strangers: list[str]) -> Split:
        return split_table(table, strangers, shuffled=self.shuffled, seed=self.seed)

    def choose_strangers(self, table: Table) -> list[str]:
        return choose_strangers(table, 0 if self.shuffled and self.strangers is None else self.strangers, self.seed)


class Trained(NamedTuple):
    bundle: Bundle
    strangers: list[str]


def train(job: Job, recipe: Recipe, store: ModelStore) -> Trained:
    """Train, judge on held-out bursts, and publish. The same call resumes an interrupted one."""
    recipe, table = _read(job, recipe)
    strangers = job.choose_strangers(table)
    split = job.split(table, strangers)
    console.print(
        f"{len(table)} bursts from {len(table.names.devices)} devices ({table.names.unusable} more too weak or "
        f"clipped); training on {len(split.train)}, with {len(strangers)} devices held out as strangers"
    )
    rehearsal = rehearsal_for(recipe, job.cache_dir)
    start = recipe.training.from_starter and starter(recipe.front_end.protocol).checksum
    run = hashlib.sha256(repr((table.key, recipe, job.seed, start)).encode() + split.train.tobytes())
    checkpoint = job.cache_dir / f"{run.hexdigest()[:24]}.checkpoint"
    learned = learn(recipe, table, split.train, job.seed, rehearsal=rehearsal, checkpoint=checkpoint)
    files = package(learned, recipe, table, split.train, job.source.name, job.cache_dir)
    with tempfile.TemporaryDirectory(dir=job.cache_dir) as folder:
        draft = write_bundle(Path(folder) / "draft", files)
        trial = run_trial(draft, table, split, job.cache_dir)
        held_out = HeldOut(split=split.description, figures=figures(trial), notes=trial.notes)
        bundle = store.publish(with_figures(draft, held_out))
    checkpoint.unlink(missing_ok=True)
    return Trained(bundle, strangers)


def reasons_not_to_promote(job: Job, trained: Trained, active: Bundle) -> list[str]:
    """Put the same enrolments and the same strangers to the active model, and compare."""
    try:
        table = job.source.table(active.manifest.front_end, job.cache_dir)
    except ValueError as error:
        return [f"{active.name} cannot be tried on the same data: {error}"]
    trial = run_trial(active, table, job.split(table, trained.strangers), job.cache_dir)
    ours = trained.bundle.manifest.held_out.figures
    return objections(ours, figures(trial), active.name, int((~trial.genuine).sum()), int(trial.genuine.sum()))


def evaluate(job: Job, bundle: Bundle) -> Trial:
    """The strangers are the devices that the model was not trained on; for a model of other devices, a random few."""
    manifest = bundle.manifest
    table = job.source.table(manifest.front_end, job.cache_dir)
    unseen = sorted(set(table.names.devices) - set(manifest.classes))
    trained_here = len(table.names.devices) - len(unseen) >= 2
    strangers = unseen if trained_here and job.strangers is None else job.choose_strangers(table)
    split = job.split(table, strangers)
    if trained_here and set(strangers) - set(unseen):
        split.notes.append("The model was trained on some of these strangers, which flatters its rejection of them.")
    same_split = not job.shuffled and split.description == manifest.held_out.split
    if trained_here and Source(job.source.test or job.source.path).name == manifest.data.source and not same_split:
        split.notes.append("The model was trained on a data set of this name, so it may have seen these test bursts.")
    return run_trial(bundle, table, split, job.cache_dir)


def rehearsal_for(recipe: Recipe, cache_dir: Path) -> Table | None:
    fleets = recipe.simulation.rehearsal_fleets
    return training_fleets(recipe.front_end, fleets, cache_dir) if fleets else None


def _read(job: Job, recipe: Recipe) -> tuple[Recipe, Table]:
    """ManySig has MMSE rows where the KAN paper's own copy has ZF rows; the model then serves MMSE too."""
    if recipe.wisig_keep_cfo and not job.source.has_samples:
        recipe = recipe.model_copy(update={"front_end": recipe.front_end.model_copy(update={"keep_cfo": True})})
    try:
        return recipe, job.source.table(recipe.front_end, job.cache_dir)
    except EqualiserNotHeld as error:
        if recipe.wisig_equaliser not in error.held:
            raise
    console.print(
        f"{job.source.name} has no {recipe.front_end.equaliser} rows; using its {recipe.wisig_equaliser} rows"
    )
    front_end = recipe.front_end.model_copy(update={"equaliser": recipe.wisig_equaliser})
    return recipe.model_copy(update={"front_end": front_end}), job.source.table(front_end, job.cache_dir)
