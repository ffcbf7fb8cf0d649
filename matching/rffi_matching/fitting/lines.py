"""Fit the map from the hardware's ratios to its scores, by the cross entropy of claims."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from rffi_matching.calibration import Weights
from rffi_matching.fingerprints import Floats
from rffi_matching.fitting.episodes import Episode
from rffi_matching.plda.ratios import calibrated
from rffi_matching.plda.trust import Company, lines, one_model_log_odds
from rffi_matching.ranking import NOBODY

Bounds = Mapping[str, tuple[float, float]]

# Verdicts turn on hardware scores from about 2 (a claim) to 8 (a large gallery). The rule is weighted to suit a
# threshold at the low end, where the promise about retuned strangers is made.
OPERATING_SCORE = 3.0
FEWEST_OTHERS = 4  # a smaller gallery says little about how many models it holds
# The weights that are fitted here, and their bounds. No ratio says more than it claims to, so no slope is much over 1.
MODELS: Bounds = {"one_model": (-8, 8), "per_remoteness": (0, 5), "per_evenness": (0, 5)}
LINES: Bounds = {
    "slope": (0.05, 1.1),
    "slope_when_known": (0.05, 1.1),
    "odds": (0.1, 2),
    "odds_when_known": (0.1, 2),
    "odds_when_mixed": (0.1, 1),
    "half_trusted_devices": (1, 8),  # one other device may be of any model, so it earns half the trust at most
    "slope_against": (0.05, 1.1),
    "knee_against": (0.5, 10),
}


def fit_lines(episodes: Sequence[Episode], weights: Weights, held: Collection[str] = ()) -> tuple[Weights, float]:
    """Start from `weights`, and leave the `held` ones. Return the loss too, as a share of that with no evidence."""
    ratio, side, share, one_model, *measures = np.hstack([_trials(episode, weights) for episode in episodes])
    seen_from, first, template = np.unique(measures, axis=1, return_index=True, return_inverse=True)
    company, share = Company(*seen_from), share / (share @ np.logaddexp(0, side * OPERATING_SCORE))

    def models_loss(tried: Weights) -> float:
        losses = _softplus(-one_model[first] * one_model_log_odds(company, tried))
        return float(np.mean(losses * (company.others >= FEWEST_OTHERS)))

    def claims_loss(tried: Weights) -> float:
        slope, bias = lines(company, tried).T.take(template.ravel(), 1)
        score = calibrated(ratio, slope, bias, tried.slope_against, tried.knee_against)
        return float(share @ _softplus(-side * (score - OPERATING_SCORE)))

    free = {name: bounds for name, bounds in LINES.items() if name not in held}
    return _minimised(claims_loss, _minimised(models_loss, weights, MODELS)[0], free)


def _softplus(values: Floats) -> Floats:
    return np.log1p(np.exp(np.minimum(values, 500)))


def _minimised(loss: Callable[[Weights], float], start: Weights, bounds: Bounds) -> tuple[Weights, float]:
    """Weights that must be positive are searched by their logarithms."""
    table = np.array([(getattr(start, name), *own) for name, own in bounds.items()], float)
    positive = table[:, 1] > 0
    table[positive] = np.log(table[positive])

    def weights_at(point: Floats) -> Weights:
        return start.model_copy(
            update=dict(zip(bounds, np.where(positive, np.exp(point), point).tolist(), strict=True))
        )

    first = table[:, 0].clip(table[:, 1], table[:, 2])
    found = minimize(lambda point: loss(weights_at(point)), first, bounds=table[:, 1:], options={"ftol": 1e-6})
    return weights_at(found.x), found.fun


def _trials(episode: Episode, weights: Weights) -> Floats:
    """[row, claim]. The rows are: the ratio; 1 if the claim is true, or -1; its weight in the loss; 1 if the gallery
    is of one model, or -1; and each field of `Company`.
    """
    scorer, made = episode.scorer(weights), episode.claims != NOBODY
    own = np.broadcast_to((episode.sender != NOBODY)[:, None], made.shape)[made]
    # Each episode counts alike.
    share = np.where(own, 1 / max(1, own.sum()), np.exp(OPERATING_SCORE) / max(1, (~own).sum()))
    ratio, one_model = scorer.score(episode.probes, episode.claims).ratio[made], 1 if episode.models == 1 else -1
    company = np.array(scorer.company)[:, episode.claims[made]]
    return np.vstack([ratio, np.where(own, 1, -1), share, np.full(len(own), one_model), company])
