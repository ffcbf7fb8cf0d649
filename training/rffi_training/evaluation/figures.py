"""A trial's error rates, with intervals from resampling devices."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from rffi_matching.rates import calibration_error, equal_error_rate
from rffi_radio.dsp.arrays import Ints
from rffi_training.data.table import groups
from rffi_training.evaluation.trial import Trial

RESAMPLES, TAIL = 200, 0.025

MEANINGS = {
    "accuracy": "Enrolled devices' bursts that the network's own head names rightly",
    "precision": "Of the same, averaged over devices",
    "recall": "Of the same, averaged over devices",
    "f1": "Of the same, averaged over devices",
    "rank1": "The right device is the service's first candidate, on all the evidence",
    "genuine_accepted": "Accepted as the right device",
    "genuine_misnamed": "Accepted as another device",
    "strangers_accepted": "Strangers' bursts that are accepted",
    "eer": "Equal error rate against strangers",
    "retuned_accepted": "Accepted when a stranger takes an enrolled device's carrier offset",
    "retuned_eer": "Equal error rate against retuned strangers",
    "calibration_error": "Mean gap between the confidence and how often it is borne out",
}


class Figure(NamedTuple):
    """A share and its 95% interval."""

    value: float
    low: float
    high: float


def figures(trial: Trial) -> dict[str, float]:
    return _figures(trial, _device_scores(trial), np.flatnonzero(trial.genuine), np.flatnonzero(~trial.genuine))


def figures_with_intervals(trial: Trial) -> dict[str, Figure]:
    """A device's bursts are not independent, so whole devices are resampled, enrolled and strangers apart.

    That shows no doubt where all devices do alike, as with no errors. So each also covers the exact binomial interval.
    """
    random = np.random.default_rng(0)
    sides = [groups(np.flatnonzero(side), trial.truth) for side in (trial.genuine, ~trial.genuine)]
    scores = _device_scores(trial)

    def resampled(devices: list[Ints]) -> Ints:
        return np.concatenate([np.empty(0, int), *(devices[random.integers(len(devices))] for _ in devices)])

    draws = [_figures(trial, scores, *map(resampled, sides)) for _ in range(RESAMPLES)]
    genuine, strangers = int(trial.genuine.sum()), int((~trial.genuine).sum())
    counts = dict.fromkeys(("strangers_accepted", "retuned_accepted"), strangers)
    counts |= dict.fromkeys(("eer", "retuned_eer"), min(genuine, strangers))
    found = {}
    for name, value in figures(trial).items():
        low, high = np.quantile([draw[name] for draw in draws], [TAIL, 1 - TAIL]).tolist()
        exact = binomial_interval(value, counts.get(name, genuine))
        found[name] = Figure(value, min(low, exact[0]), max(high, exact[1]))
    return found


def binomial_interval(share: float, count: int) -> tuple[float, float]:
    """Clopper and Pearson's, for a share of `count` independent tries. With none of them, it ends near 3.7 / count."""
    hits, misses = share * count, (1 - share) * count
    low = betaincinv(hits, misses + 1, TAIL) if hits > 1e-9 else 0
    return float(low), float(betaincinv(hits + 1, misses, 1 - TAIL) if misses > 1e-9 else 1)


def confusion(trial: Trial) -> Ints:
    """[sender, named] counts, by the network alone, over the table's device numbers."""
    devices = len(trial.table.names.devices)
    pairs = (trial.truth * devices + trial.named)[trial.genuine & (trial.named >= 0)]
    return np.bincount(pairs, minlength=devices**2).reshape(devices, devices)


def _device_scores(trial: Trial) -> dict[str, np.ndarray]:
    """Each burst's device's precision, recall and F1; and a weight that makes every device count alike."""
    counts = confusion(trial)
    sent = np.bincount(trial.truth, minlength=len(counts)).clip(1)
    right, named = counts.diagonal(), counts.sum(0)
    scores = {"precision": right / named.clip(1), "recall": right / sent, "f1": 2 * right / (named + sent)}
    return {name: values[trial.truth] for name, values in (scores | {"weight": 1 / sent}).items()}


def _figures(trial: Trial, scores: dict[str, np.ndarray], genuine: Ints, strangers: Ints) -> dict[str, float]:
    verdicts, right = trial.verdicts, trial.right
    found = {"accuracy": np.mean((trial.named == trial.truth)[genuine])}
    for name in ("precision", "recall", "f1"):
        found[name] = np.average(scores[name][genuine], weights=scores["weight"][genuine])
    found["rank1"] = right[genuine].mean()
    found["genuine_accepted"] = (verdicts.accepted & right)[genuine].mean()
    found["genuine_misnamed"] = (verdicts.accepted & ~right)[genuine].mean()
    if len(strangers):
        found["strangers_accepted"] = verdicts.accepted[strangers].mean()
        found["eer"] = equal_error_rate(trial.genuine_score[genuine], verdicts.score[strangers])
        if trial.retuned:
            found["retuned_accepted"] = trial.retuned.accepted[strangers].mean()
            found["retuned_eer"] = equal_error_rate(trial.genuine_score[genuine], trial.retuned.score[strangers])
    everyone = np.concatenate([genuine, strangers])
    found["calibration_error"] = calibration_error(verdicts.confidence[everyone], right[everyone])
    return {name: float(value) for name, value in found.items()}
