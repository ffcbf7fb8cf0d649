"""Fit the scorer's weights by minimising a proper scoring rule, the cross entropy, over open-set episodes."""

from collections.abc import Callable, Collection, Sequence
from math import log

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize
from scipy.special import logsumexp

from rffi_matching.calibration import ANY_OSCILLATOR, Weights
from rffi_matching.decisions import least_hardware_score
from rffi_matching.fingerprints import Floats
from rffi_matching.fitting.episodes import Episode
from rffi_matching.fitting.lines import LINES, MODELS, fit_lines
from rffi_matching.plda.trust import kinds
from rffi_matching.ranking import NOBODY, Scores

USUAL_RATE = 0.01  # `slack` is fitted at the default stranger accept rate
# A rate of 1% rests on a few strangers, so each fit is bounded. A calibrated score needs a slack of about 2.5 at its
# worst SNR. With one device enrolled it can have more, since the hardware's own threshold then stops most strangers.
SLACKS = {"slack": (2.5, 3.5), "slack_when_known": (2.4, 2.8), "slack_when_mixed": (0.5, 2.8)}
STRANGERS_SHARE = 1 / 3  # `confidence` assumes that this share of bursts are strangers'
STEPS = (3.0,)  # finer ones change nothing. In each round, a weight is tried this many times larger and smaller
CONFIDENCE = ("sharpness", "stranger_odds", "offset_weight")
FITTED_DIRECTLY = (*MODELS, *LINES, *SLACKS, *CONFIDENCE, "oscillators")
SEARCHED = [name for name in Weights.model_fields if name not in FITTED_DIRECTLY]
LEAST_GAIN = 0.003  # of the loss: a weight stays where it is for less, which chance could give
UNSEEN_OSCILLATORS = 0.1  # the share of their prior that is kept for kinds that no episode had


def fit_weights(
    episodes: Sequence[Episode],
    start: Weights,
    held: Collection[str] = (),
    steps: Sequence[float] = STEPS,
    report: Callable[[str], object] = lambda _: None,
) -> Weights:
    """Search one weight at a time, since the loss has no gradient. With no `steps`, only the scores are calibrated."""
    best, lowest = fit_lines(episodes, start, held)
    for step in steps:
        for name in (name for name in SEARCHED if name not in held):
            for factor in (step, 1 / step):
                before = lowest
                while tried := _times(best, name, factor):
                    tried, loss = fit_lines(episodes, tried, held)
                    if not loss < (1 - LEAST_GAIN) * lowest:
                        break
                    best, lowest = tried, loss
                if lowest < before:
                    break
            report(f"{name} {getattr(best, name):.3g}: cross entropy {lowest:.4f}")
    return _for_identification(episodes, best.model_copy(update={"oscillators": _oscillators(episodes)}))


def _oscillators(episodes: Sequence[Episode]) -> list[list[float]]:
    """A smoothed histogram of the kinds that the episodes' galleries show, by expectation-maximisation."""
    likelihoods = np.array([episode.oscillators for episode in episodes])
    prior = plausible = ANY_OSCILLATOR / ANY_OSCILLATOR.sum()
    for _ in range(10):
        posteriors = prior * likelihoods
        seen = gaussian_filter(np.mean(posteriors / posteriors.sum((1, 2), keepdims=True), axis=0), 0.5)
        prior = (1 - UNSEEN_OSCILLATORS) * seen + UNSEEN_OSCILLATORS * plausible
    return [[float(f"{share:.3g}") for share in row] for row in prior]


def _times(weights: Weights, name: str, factor: float) -> Weights | None:
    """None if that is out of bounds."""
    try:
        return Weights.model_validate(weights.model_dump() | {name: getattr(weights, name) * factor})
    except ValidationError:
        return None


def _for_identification(episodes: Sequence[Episode], weights: Weights) -> Weights:
    """Fit `slack` to the strangers that pass as anyone, and `confidence` to who really sent each burst."""
    searched = [own.scorer(weights).score(own.probes, own.claims[:, :0].copy(), search=True) for own in episodes]
    parts = np.hstack([[scores.hardware, scores.offset] for scores in searched])
    best_first = np.argsort(-parts.sum(0))
    hardware, offset = np.take_along_axis(parts, best_first[None], 2)
    sender = np.concatenate([episode.sender for episode in episodes])
    log_devices = np.concatenate([np.full(len(episode.sender), log(episode.devices)) for episode in episodes])

    right = np.concatenate([scores.template for scores in searched])[np.arange(len(sender)), best_first[:, 0]] == sender
    share = np.concatenate([_shares(episode.sender == NOBODY) for episode in episodes]) / len(episodes)

    def loss(logs: Floats) -> float:
        logits = np.exp(logs[0]) * np.column_stack([hardware + np.exp(logs[2]) * offset, logs[1] + log_devices])
        return float(
            share @ (logsumexp(logits, axis=1) - np.where(right, logits[:, 0], logsumexp(logits[:, 1:], axis=1)))
        )

    confidence = dict(zip(CONFIDENCE, np.exp(minimize(loss, np.zeros(len(CONFIDENCE))).x).tolist(), strict=True))
    return weights.model_copy(update=_slacks(episodes, weights, searched) | confidence)


def _shares(stranger: NDArray[np.bool_]) -> Floats:
    """Weights that give an episode's strangers their share of its bursts, whatever the size of its gallery."""
    count = int(stranger.sum())
    return np.where(stranger, STRANGERS_SHARE / max(1, count), (1 - STRANGERS_SHARE) / max(1, len(stranger) - count))


def _slacks(episodes: Sequence[Episode], weights: Weights, searched: Sequence[Scores]) -> dict[str, float]:
    """Those at which each kind of gallery accepts the usual share of strangers.

    Only the better half of galleries count, since one that accepts nobody would hide the others' strangers.
    """
    strangers, own, mixes = [], [], []
    for episode, scores in zip(episodes, searched, strict=True):
        score = scores.hardware + scores.offset
        shown = scores.hardware[np.arange(len(score)), score.argmax(1)] >= least_hardware_score(USUAL_RATE)
        # The least slack that would accept each burst.
        needed = log(episode.devices / USUAL_RATE) - np.where(shown, score.max(1), -np.inf)
        strangers.append(needed[episode.sender == NOBODY])
        own.append(np.median(needed[episode.sender != NOBODY]))
        mixes.append(np.tile(kinds(episode.scorer(weights).company, weights).mean(0), (len(strangers[-1]), 1)))
    better = np.flatnonzero(own <= np.median(own))
    needed, mix = (np.concatenate([arrays[at] for at in better]) for arrays in (strangers, mixes))

    def quantile_loss(slacks: Floats) -> float:
        spare = np.minimum(needed, 100) - mix @ slacks
        return float(np.sum(np.maximum(USUAL_RATE * spare, (USUAL_RATE - 1) * spare)))

    found = minimize(quantile_loss, np.full(len(SLACKS), 2.5), method="Powell", bounds=list(SLACKS.values()))
    return dict(zip(SLACKS, found.x.tolist(), strict=True))
