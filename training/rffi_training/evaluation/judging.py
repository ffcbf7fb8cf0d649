"""A model with a split's training bursts enrolled, which judges any other rows."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rffi_inference.model import Model, context_of
from rffi_inference.narrowing import narrowed
from rffi_matching.calibration import Calibration
from rffi_matching.enrolment.copies import CopyFinder
from rffi_matching.enrolment.selection import select_bursts
from rffi_matching.fingerprints import Dated, Fingerprints
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context, build_template
from rffi_radio.dsp.arrays import Floats, Ints
from rffi_training.calibrating import covariances, fingerprints
from rffi_training.data.split import day_order
from rffi_training.data.table import Table, groups
from rffi_training.fleets import calibration_fleets
from rffi_training.learning import device_means
from rffi_training.recipe import SimulationSpec

SECONDS_A_DAY = 86400


class Verdicts(NamedTuple):
    """For each test burst. Where nothing could be compared, the candidate is -1 and the score -inf."""

    candidate: Ints
    score: Floats
    confidence: Floats
    accepted: NDArray[np.bool_]

    @classmethod
    def undecided(cls, count: int) -> "Verdicts":
        return cls(np.full(count, -1), np.full(count, -np.inf), np.zeros(count), np.zeros(count, bool))


class Judged(NamedTuple):
    fingerprints: Fingerprints  # as the scorer got them
    embedding: Floats  # of the preamble
    named: Ints  # by the network alone; -1 for a class that is not in the table
    verdicts: Verdicts


class Enrolled(NamedTuple):
    """What one template is built from."""

    device_id: str
    context: Context
    days: list[Dated]


class Judge:
    def __init__(self, model: Model, table: Table, rows: Ints, cache_dir: Path) -> None:
        self.model, self.measured = model, bool(table.bursts.measurements.size)
        self._fingerprinter = model.fingerprint_at if self.measured else model.network_at
        prints, embedding = self._see(table, rows)
        numbers = {name: number for number, name in enumerate(table.names.devices)}
        self._devices = np.unique(table.device[rows])
        self._classes = np.array([numbers.get(name, -1) for name in model.bundle.manifest.classes])
        self.has_classes = bool(np.isin(self._devices, self._classes).all())
        self._centres = device_means(embedding.values, table, rows)
        calibration = model.calibration if self.measured else _without_measurements(model, cache_dir)
        self.enrolled = _pick(calibration, table, rows, prints)
        self.gallery = enrol(calibration, self.enrolled)

    def __call__(self, table: Table, rows: Ints) -> Judged:
        """table: any with the same names as the one that was enrolled from."""
        prints, embedding = self._see(table, rows)
        if self.has_classes:
            logits = self.model.runtime.logits(np.concatenate([embedding.values, embedding.errors], axis=1))
            named = self._classes[logits.argmax(1)]
        else:
            named = self._devices[nearest(self._centres, embedding.values)]
        return Judged(prints, embedding.values, named, verdicts_of(self.gallery, table, rows, prints))

    def _see(self, table: Table, rows: Ints) -> tuple[Fingerprints, Fingerprints]:
        """Return what the scorer gets, and the preamble's embedding."""
        prints, network = fingerprints(self._fingerprinter, table, rows), self.model.network_at
        embedded = prints if self._fingerprinter is network else fingerprints(network, table, rows)
        return prints, narrowed(embedded, np.arange(network.embedding_size))


def nearest(centres: Floats, points: Floats) -> Ints:
    origin = centres.mean(0)
    centres = centres - origin
    return ((points - origin) @ centres.T - np.square(centres).sum(1) / 2).argmax(1)


def context_at(table: Table, row: int) -> Context:
    return context_of(table.names.settings[table.setting[row]])


def enrol(calibration: Calibration, enrolled: list[Enrolled]) -> Gallery:
    templates = [
        build_template(name, context, days, calibration.of(context.setting).preamble_size)
        for name, context, days in enrolled
    ]
    return Gallery(calibration, templates)


def _pick(calibration: Calibration, table: Table, rows: Ints, prints: Fingerprints) -> list[Enrolled]:
    """Each day's bursts are picked as a forced enrolment picks them, since the labels vouch for them."""
    day, picked = day_order(table)[rows], []
    for own in groups(np.arange(len(rows)), table.device[rows], table.context[rows]):
        name, context = table.names.devices[table.device[rows[own[0]]]], context_at(table, rows[own[0]])
        variation, days = calibration.of(context.setting), groups(own, day)
        if table.bursts.measurements.size:  # rows without any are not bursts that the service could be given
            distinct = own[CopyFinder(variation).distinct(prints[own])]
            days = [one[select_bursts(variation, prints[one], force=True).rows] for one in groups(distinct, day)]
        dated = [Dated(prints[one], day[one] * float(SECONDS_A_DAY)) for one in days]
        picked.append(Enrolled(name, context, dated))
    return picked


def verdicts_of(gallery: Gallery, table: Table, rows: Ints, probes: Fingerprints) -> Verdicts:
    count, numbers = len(rows), {name: number for number, name in enumerate(table.names.devices)}
    found = Verdicts.undecided(count)
    for alike in groups(np.arange(count), table.context[rows]):
        for i, match in zip(alike, gallery.match(context_at(table, rows[alike[0]]), probes[alike]), strict=True):
            if match.candidates:
                best = match.candidates[0]
                found.candidate[i], found.score[i] = numbers[best["device_id"]], best["score"]
                found.confidence[i], found.accepted[i] = match.confidence, match.decision == "accept"
    return found


def _without_measurements(model: Model, cache_dir: Path) -> Calibration:
    manifest = model.bundle.manifest
    fleets = SimulationSpec.model_validate(manifest.recipe["simulation"]).calibration_fleets
    simulated = calibration_fleets(manifest.front_end, fleets, cache_dir)
    bursts = simulated.bursts
    bursts = replace(bursts, measurements=bursts.measurements[:, :0], errors=bursts.errors[:, :0])
    families = covariances(model.network_at, replace(simulated, bursts=bursts))
    return manifest.calibration.model_copy(update={"families": families})
