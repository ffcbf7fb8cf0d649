"""Fit the map from the hardware's ratios to its scores, by the cross entropy of claims."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from rffi_matching.calibration import Weights
from rffi_matching.fingerprints import Floats
from rffi_matching.fitting.episodes import Episode
from rffi_matching.plda.ratios import calibrated
from rffi_matching.plda.trust import Company, lines
from rffi_matching.ranking import NOBODY

# Verdicts turn on hardware scores from about 2 (a claim) to 8 (a large gallery). The rule is weighted to suit a
# threshold at the low end, where the promise about retuned strangers is made.
OPERATING_SCORE = 3.0
# The weights that are fitted here, and their bounds. No ratio says more than it claims to, so no slope is much over 1.
BOUNDS = {
    "slope": (0.05, 1.1),
    "slope_when_known": (0.05, 1.1),
    "odds": (0.1, 2),
    "odds_when_mixed": (0.1, 2),
    "odds_when_known": (0.1, 2),
    "half_trusted_devices": (1, 32),
    "one_model": (-8, 8),
    "per_remoteness": (0, 4),
    "per_evenness": (0, 4),
    "slope_against": (0.05, 1.1),
    "knee_against": (0.5, 100),
}
BY_LOGARITHM = np.array([low > 0 for low, _ in BOUNDS.values()])


def fit_lines(episodes: Sequence[Episode], weights: Weights) -> tuple[Weights, float]:
    """Start from `weights`. Return the loss too, as a share of that with no evidence."""
    ratio, side, share, *measures = np.concatenate([_trials(episode, weights) for episode in episodes], axis=1)
    seen_from, template = np.unique(measures, axis=1, return_inverse=True)
    company, share = Company(*seen_from), share / (share @ np.logaddexp(0, side * OPERATING_SCORE))

    def with_values(values: Floats) -> Weights:
        plain = np.where(BY_LOGARITHM, np.exp(values), values).tolist()
        return weights.model_copy(update=dict(zip(BOUNDS, plain, strict=True)))

    def loss(values: Floats) -> float:
        tried = with_values(values)
        slope, bias = lines(company, tried).T.take(template.ravel(), 1)
        score = calibrated(ratio, slope, bias, tried.slope_against, tried.knee_against)
        return float(share @ np.log1p(np.exp(np.minimum(-side * (score - OPERATING_SCORE), 500))))

    table = np.array([(getattr(weights, name), *bounds) for name, bounds in BOUNDS.items()], float)
    table[BY_LOGARITHM] = np.log(table[BY_LOGARITHM])
    found = minimize(loss, table[:, 0].clip(*table[:, 1:].T), bounds=table[:, 1:], options={"ftol": 1e-5})
    return with_values(found.x), found.fun


def _trials(episode: Episode, weights: Weights) -> Floats:
    """[(ratio, 1 for a device's own burst or -1, weight in the loss, each field of `Company`), claim]."""
    scorer, made = episode.scorer(weights), episode.claims != NOBODY
    own = np.broadcast_to((episode.sender != NOBODY)[:, None], made.shape)[made]
    # Each episode counts alike.
    share = np.where(own, 1 / max(1, own.sum()), np.exp(OPERATING_SCORE) / max(1, (~own).sum()))
    ratio = scorer.score(episode.probes, episode.claims).ratio[made]
    return np.vstack([ratio, np.where(own, 1, -1), share, np.array(scorer.company)[:, episode.claims[made]]])
