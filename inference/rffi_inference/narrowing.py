"""Fingerprints and a calibration for only some of the values: the network's, or the front end's measurements."""

import numpy as np

from rffi_matching.calibration import Calibration, Variation
from rffi_matching.fingerprints import Fingerprints, Ints


def narrowed(prints: Fingerprints, columns: Ints) -> Fingerprints:
    values, errors = prints.values[:, columns], prints.errors[:, columns]
    return Fingerprints.of(values, errors, prints.cfo_hz, prints.carrier_hz, prints.snr_db)


def marginal(calibration: Calibration, columns: Ints) -> Calibration:
    """The marginal of a Gaussian is the block of its covariance that is left."""

    def part(variation: Variation) -> Variation:
        blocks = {name: value[np.ix_(columns, columns)] for name, value in variation if np.ndim(value) == 2}
        rows = {name: np.take(value, columns).tolist() for name, value in variation if np.ndim(value) == 1}
        sizes = {name: int(np.sum(columns < getattr(variation, name))) for name in ("embedding_size", "preamble_size")}
        return variation.model_copy(update=blocks | rows | sizes)

    families = {name: part(variation) for name, variation in calibration.families.items()}
    return calibration.model_copy(update={"families": families})


def columns_of(calibration: Calibration, *, network: bool) -> Ints:
    """The values that the networks gave, or else the rest. Each part of a frame starts with its embedding."""
    variation = next(iter(calibration.families.values()))
    embedded = np.zeros(len(variation.noise), bool)
    for part in variation.parts:
        embedded[part][: variation.embedding_size] = True
    return np.flatnonzero(embedded == network)
