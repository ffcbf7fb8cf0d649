"""A fingerprint is one row: carrier offset, carrier frequency, SNR, then the shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Fingerprints = NDArray[np.float32]  # [burst, column]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

CFO_HZ, CARRIER_HZ, SNR_DB, SHAPE_FROM = range(4)


def assemble(shape: Floats, cfo_hz: Floats, carrier_hz: float | Floats | None, snr_db: Floats) -> Fingerprints:
    """shape: [burst, value], with the carrier offset removed. An unknown carrier frequency is stored as 0."""
    rows = np.empty((len(shape), SHAPE_FROM + shape.shape[1]), np.float32)
    rows[:, CFO_HZ] = cfo_hz
    rows[:, CARRIER_HZ] = 0 if carrier_hz is None else carrier_hz
    rows[:, SNR_DB] = snr_db
    rows[:, SHAPE_FROM:] = shape
    return rows


def shapes(fingerprints: Fingerprints) -> Floats:
    return fingerprints[:, SHAPE_FROM:].astype(np.float64)


def noise_powers(fingerprints: Floats) -> Floats:
    """Each burst's noise power over its signal power."""
    return 10 ** (-fingerprints[:, SNR_DB].astype(np.float64) / 10)


def offsets_at(fingerprints: Fingerprints, carrier_hz: float) -> Floats:
    """The offsets that the same oscillators would show at `carrier_hz`; unchanged where a carrier is unknown."""
    own = fingerprints[:, CARRIER_HZ].astype(np.float64)
    return fingerprints[:, CFO_HZ] * np.divide(carrier_hz, own, out=np.ones_like(own), where=own * carrier_hz > 0)


def offsets_ppm(fingerprints: Fingerprints, usual_carrier_hz: float) -> Floats:
    return offsets_at(fingerprints, usual_carrier_hz) / usual_carrier_hz * 1e6


def hertz_per_ppm(fingerprints: Fingerprints, usual_carrier_hz: float) -> Floats:
    own = fingerprints[:, CARRIER_HZ]
    return 1e-6 * np.where(own > 0, own, usual_carrier_hz)


def without_drift(fingerprints: Fingerprints, drift_ppm: float, usual_carrier_hz: float) -> Fingerprints:
    """Return the fingerprints as their receiver would have measured them before it drifted."""
    corrected = fingerprints.copy()
    corrected[:, CFO_HZ] -= drift_ppm * hertz_per_ppm(fingerprints, usual_carrier_hz)
    return corrected
