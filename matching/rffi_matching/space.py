"""The shape model: a calibration adapted to the enrolled devices, and diagonalised at each SNR.

The difference between a burst and a template has covariance `within` if one device sent both, and
`within + between` otherwise. In the coordinates made here the first is the identity and the second diagonal.
Only differences are modelled, so whatever a receiver adds to every burst cancels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from rffi_matching.calibration import Variation
from rffi_matching.fingerprints import SHAPE_FROM, SNR_DB, Fingerprints, Floats, noise_powers
from rffi_matching.templates import Template

AXES = 32
SNRS_DB = np.array([40, 34, 30, 27, 24, 21, 18, 15, 12, 9, 6, 3, 0, -4], np.float32)
POOLED_BURSTS = 3000  # how much of the gallery is read to learn how its packets vary
PRIOR_BURSTS = 20  # the calibration counts as this many bursts, and this many devices
PRIOR_DEVICES = 2
DAY_FLOOR = 3e-4  # flaws that the calibration never saw move by as much as noise at 35 dB
DRIFT_WEIGHT = 1.0
DAY_WEIGHT = 2.0
SIBLING = 0.25  # look-alikes from one batch of one model have this share of a model's variance
UNSETTLED = 12.0  # a device that is cold, or far from its usual temperature, has this much more day variance


class Space(NamedTuple):
    reduction: Floats  # [shape, axis]
    rotations: Floats  # [snr, axis, axis], applied after the reduction
    variances: Floats  # [snr, hypothesis, axis]: same device; same but unsettled; stranger; look-alike; other model

    def reduce(self, fingerprints: Fingerprints) -> Floats:
        return fingerprints[:, SHAPE_FROM:] @ self.reduction


def noise_metric(variation: Variation) -> Floats:
    """The noise covariance, kept well clear of singular: the embedding is nearly linear in the measurements."""
    own = np.diag(variation.noise)
    return variation.noise + np.diag(0.05 * own + 1e-3 * np.median(own) + 1e-12)


def _beyond_noise(rows: Floats, noise: Floats, freedom: float) -> Floats:
    """The covariance of `rows` less `noise`, in the directions where sampling error cannot explain it."""
    values, vectors = eigh(rows.T @ rows / freedom, noise)
    real = values > (1 + np.sqrt(len(noise) / freedom)) ** 2
    directions = noise @ vectors[:, real]
    return (directions * (values[real] - 1)) @ directions.T


def _observed(templates: Sequence[Template], noise: Floats) -> tuple[Floats, Floats, int]:
    """How the gallery's own bursts vary beyond noise: in all, and slowly; and their degrees of freedom."""
    rows, slow, powers = [], [], []
    for template in sorted(templates, key=lambda template: (-template.bursts, template.device_id)):
        deviations = template.deviations[:, SHAPE_FROM:].astype(np.float64)
        power = noise_powers(template.anchors[:1] + template.deviations)
        # Bursts much noisier than the rest would pass their noise off as variation.
        rows.append(deviations * np.sqrt(np.minimum(1, np.median(power) / power))[:, None])
        powers.append(np.minimum(power, np.median(power)))
        if len(deviations) >= 40:
            slow += [part.mean(0) for part in np.array_split(rows[-1], len(deviations) // 20)]
        if sum(map(len, rows)) >= POOLED_BURSTS:
            break
    freedom = sum(len(part) - 1 for part in rows)
    none = np.zeros_like(noise)
    if not freedom:
        return none, none, 0
    noise = noise * np.concatenate(powers).mean()
    packet = _beyond_noise(np.concatenate(rows), noise, freedom)
    return packet, _beyond_noise(np.array(slow), (noise + packet) / 20, len(slow)) if slow else none, freedom


def fit_space(variation: Variation, templates: Sequence[Template], means: Fingerprints) -> Space:
    """Adapt to the `templates` enrolled here. means: the first anchor of each device that can be matched."""
    noise = noise_metric(variation)
    packet, drift, freedom = _observed(templates, noise)
    day = DAY_WEIGHT * variation.day + DRIFT_WEIGHT * drift
    steady = day + DAY_FLOOR * noise + packet + variation.packet * PRIOR_BURSTS / (PRIOR_BURSTS + freedom)
    centred = means[:, SHAPE_FROM:] - means[:, SHAPE_FROM:].mean(0)
    between = 2 * (PRIOR_DEVICES * variation.device + centred.T @ centred) / (PRIOR_DEVICES + len(means) - 1)
    enrolled_noise = 10 ** (-np.median(means[:, SNR_DB]) / 10)
    template_noise = enrolled_noise / np.median([template.bursts for template in templates])

    axes = min(AXES, len(noise))
    reduction = eigh(between, steady + max(enrolled_noise, 3e-3) * noise)[1][:, ::-1][:, :axes]
    between, steady, noise, day, one_model = (
        reduction.T @ matrix @ reduction for matrix in (between, steady, noise, day, 2 * variation.device)
    )
    rotations, variances = [], []
    for snr_db in SNRS_DB:
        spread, rotation = eigh(between, steady + (10 ** (-snr_db / 10) + template_noise) * noise)
        spread = np.maximum(spread, 0)
        alike, moved = (np.sum(rotation * (matrix @ rotation), axis=0) for matrix in (one_model, day))
        rotations.append(rotation)
        added = [0 * spread, UNSETTLED * moved, spread, SIBLING * np.minimum(spread, alike), 3 + 4 * spread]
        variances.append(1 + np.array(added))
    return Space(*(np.ascontiguousarray(array, np.float32) for array in (reduction, rotations, variances)))
