"""Enrol a split's training bursts, and put its test bursts to the network and to the service's matcher."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rffi_inference.model import Model, context_of
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.templates import ENOUGH_BURSTS, Template
from rffi_radio.dsp.arrays import Floats, Ints
from rffi_store.bundle import Bundle
from rffi_training.data.split import Split
from rffi_training.data.table import Table, groups
from rffi_training.evaluation.judging import Judge, Verdicts, verdicts_of


@dataclass(frozen=True)
class Trial:
    """Arrays run over the split's test rows; devices are the table's numbers."""

    table: Table
    split: Split
    judge: Judge
    fingerprints: Fingerprints
    embedding: Floats
    named: Ints
    """By the network alone; -1 for a class that is not in the table."""
    verdicts: Verdicts
    retuned: Verdicts | None
    """With each stranger's carrier offset put on an enrolled device's. None where the scorer's embedding sees it."""
    notes: list[str]

    @cached_property
    def truth(self) -> Ints:
        return self.table.device[self.split.test]

    @cached_property
    def enrolled(self) -> Ints:
        return np.unique(self.table.device[self.split.train])

    @cached_property
    def genuine(self) -> NDArray[np.bool_]:
        return np.isin(self.truth, self.enrolled)

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        return self.verdicts.candidate == self.truth

    @cached_property
    def genuine_score(self) -> Floats:
        """A burst put down to another device is a miss at every threshold."""
        return np.where(self.right, self.verdicts.score, -np.inf)


def run_trial(bundle: Bundle, table: Table, split: Split, cache_dir: Path) -> Trial:
    judge, notes = Judge(Model(bundle, "cpu"), table, split.train, cache_dir), list(split.notes)
    probes, embedding, named, verdicts = judge(table, split.test)
    if not judge.has_classes:
        notes.append("The model was not trained on these devices, so its network names the nearest enrolled mean.")
    if not judge.measured:
        notes.append("These rows have no physical measurements, so the matcher used the embedding and the offset.")
    if judge.model.sees_offset:
        notes.append(
            "The network sees the carrier offset, which is free to forge, so the service only classifies by it."
        )
    templates = judge.gallery.templates
    if pending := sum(template.pending for template in templates):
        notes.append(
            f"{pending} enrolments have under {ENOUGH_BURSTS} distinct bursts or too much noise, so none is accepted."
        )
    strangers, retuned = np.flatnonzero(~np.isin(table.device[split.test], table.device[split.train])), None
    if len(strangers) and (judge.measured or not judge.model.sees_offset):
        rows = split.test[strangers]
        moved, retuned = _retune(templates, table, rows, probes[strangers]), Verdicts._make(map(np.copy, verdicts))
        for column, values in zip(retuned, verdicts_of(judge.gallery, table, rows, moved), strict=True):
            column[strangers] = values
    if unmatched := np.count_nonzero(verdicts.candidate < 0):
        notes.append(f"{unmatched} test bursts came by a receiver or radio setting that no enrolment covers.")
    return Trial(table, split, judge, probes, embedding, named, verdicts, retuned, notes)


def _retune(templates: list[Template], table: Table, rows: Ints, probes: Fingerprints) -> Fingerprints:
    """Each burst takes the next enrolled device's offset. The hardware was measured without it, and stays."""
    for alike in groups(np.arange(len(rows)), table.setting[rows]):
        settings = table.names.settings[table.setting[rows[alike[0]]]]
        if targets := [template.mean for template in templates if template.context == context_of(settings)]:
            probes.cfo_hz[alike] = np.resize(
                Fingerprints.join(targets).offsets_at(settings.carrier_hz or 0), len(alike)
            )
    return probes
