"""The carrier offset as evidence. How much it says depends on the kind of oscillator that the fleet has."""

import numpy as np

from rffi_matching.fingerprints import Floats

# ppm. Each row is a kind of oscillator: how far devices lie apart, and how far one moves between days. They are
# disciplined (or corrected before we see them), temperature-compensated, trimmed, and a bare crystal.
OSCILLATORS = np.array([[0.015, 0.011], [0.25, 0.011], [1.5, 0.1], [8.0, 0.45]])
_PRIOR = np.array([0.02, 0.3, 0.2, 0.48])


def oscillator_kinds(offsets_ppm: Floats) -> Floats:
    """Return [kind, (probability, spread, day)] for a fleet with these offsets. No kind is ruled out."""
    spread = OSCILLATORS[:, :1]
    apart = (offsets_ppm - np.median(offsets_ppm)) / spread
    log_likelihood = -2.5 * np.log1p(apart**2 / 4).sum(1) - (len(offsets_ppm) - 1) * np.log(spread[:, 0])
    weights = _PRIOR * np.exp(log_likelihood - log_likelihood.max())
    return np.column_stack([0.985 * weights / weights.sum() + 0.015 * _PRIOR, OSCILLATORS])
