"""The carrier offset as evidence. How much it says depends on the kind of oscillator that the fleet has."""

from collections.abc import Iterable, Sequence

import numpy as np

from rffi_matching.fingerprints import Floats

# ppm. Each row is a kind of oscillator: how far devices lie apart, and how far one moves between days. They are
# disciplined (or corrected before we see them), temperature-compensated, trimmed, and a bare crystal.
OSCILLATORS = np.array([[0.015, 0.011], [0.25, 0.011], [1.5, 0.1], [8.0, 0.45]])
ANY_OSCILLATOR = (0.02, 0.3, 0.2, 0.48)
FLOOR = 0.015  # the share of the prior that a gallery's evidence cannot remove


def _posterior(offsets_ppm: Floats, prior: Floats) -> Floats:
    spread = OSCILLATORS[:, :1]
    apart = (offsets_ppm - np.median(offsets_ppm)) / spread
    log_likelihood = -2.5 * np.log1p(apart**2 / 4).sum(1) - (len(offsets_ppm) - 1) * np.log(spread[:, 0])
    weights = prior * np.exp(log_likelihood - log_likelihood.max())
    return weights / weights.sum()


def usual_oscillators(fleets_ppm: Iterable[Floats]) -> list[float]:
    """How common each kind is among these fleets, allowing for kinds that none of them has."""
    seen = np.mean([_posterior(offsets, np.array(ANY_OSCILLATOR)) for offsets in fleets_ppm], axis=0)
    return (0.9 * seen + 0.1 * np.array(ANY_OSCILLATOR)).tolist()


def oscillator_kinds(offsets_ppm: Floats, prior: Sequence[float]) -> Floats:
    """Return [kind, (probability, spread, day)] for a gallery with these offsets."""
    usual = np.array(prior)
    return np.column_stack([(1 - FLOOR) * _posterior(offsets_ppm, usual) + FLOOR * usual, OSCILLATORS])
