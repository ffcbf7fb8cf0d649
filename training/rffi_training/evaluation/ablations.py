"""The same trial on one kind of evidence at a time, which shows what each contributes."""

from dataclasses import replace

import numpy as np

from rffi_inference.narrowing import columns_of, marginal, narrowed
from rffi_matching.fingerprints import Dated, Fingerprints
from rffi_radio.dsp.arrays import Ints
from rffi_training.data.table import groups
from rffi_training.evaluation.figures import Figure, figures_with_intervals
from rffi_training.evaluation.judging import Verdicts, context_at, enrol, verdicts_of
from rffi_training.evaluation.trial import Trial

COMPARED = ("rank1", "eer")
METHODS = {
    "offset_alone": "The device whose mean carrier offset is nearest",
    "measurements_alone": "The scorer on the front end's fitted values, with no carrier offset",
    "network_alone": "The scorer on the networks' embeddings, with no carrier offset",
    "all_evidence": "The service",
}


def ablations(trial: Trial) -> dict[str, dict[str, Figure]]:
    """A kind of evidence that the scorer did not have gets no row."""
    found = {"offset_alone": _by_offset(trial)}
    for name, network in (("measurements_alone", False), ("network_alone", True)):
        if len(columns := columns_of(trial.judge.gallery.calibration, network=network)):
            found[name] = _by_values(trial, columns)
    rows = {}
    for name, verdicts in (found | {"all_evidence": trial.verdicts}).items():
        figures = figures_with_intervals(replace(trial, verdicts=verdicts, retuned=None))
        rows[name] = {figure: figures[figure] for figure in COMPARED if figure in figures}
    return rows


def _by_values(trial: Trial, columns: Ints) -> Verdicts:
    def without_offset(prints: Fingerprints) -> Fingerprints:
        kept = narrowed(prints, columns)
        kept.cfo_hz[:] = 0
        return kept

    enrolled = [
        one._replace(days=[Dated(without_offset(prints), times_s) for prints, times_s in one.days])
        for one in trial.judge.enrolled
    ]
    gallery = enrol(marginal(trial.judge.gallery.calibration, columns), enrolled)
    return verdicts_of(gallery, trial.table, trial.split.test, without_offset(trial.fingerprints))


def _by_offset(trial: Trial) -> Verdicts:
    table, rows, found = trial.table, trial.split.test, Verdicts.undecided(len(trial.split.test))
    numbers = {name: number for number, name in enumerate(table.names.devices)}
    for alike in groups(np.arange(len(rows)), table.context[rows]):
        context, probes = context_at(table, rows[alike[0]]), trial.fingerprints[alike]
        if templates := [one for one in trial.judge.gallery.templates if one.context == context]:
            carrier_hz = float(probes.carrier_hz.max())
            means_hz = Fingerprints.join(one.mean for one in templates).offsets_at(carrier_hz)
            gaps_hz = np.abs(probes.offsets_at(carrier_hz)[:, None] - means_hz)
            found.candidate[alike] = np.array([numbers[one.device_id] for one in templates])[gaps_hz.argmin(1)]
            found.score[alike] = -gaps_hz.min(1)
    return found
