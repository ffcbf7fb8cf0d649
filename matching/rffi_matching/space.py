"""The shape model: a calibration adapted to the enrolled devices.

The difference between a burst and its own device's template has covariance `within`, which grows as the SNR
falls. Each other hypothesis adds to that. Only differences within the gallery are modelled, so whatever a
receiver adds to every burst cancels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rffi_matching.calibration import Variation
from rffi_matching.fingerprints import SHAPE_FROM, SNR_DB, Fingerprints, Floats, noise_powers
from rffi_matching.templates import Template

SNRS_DB = np.array([40, 34, 30, 27, 24, 21, 18, 15, 12, 9, 6, 3, 0, -4], np.float32)
FEWEST_AXES, MOST_AXES = 6, 24
# An axis is kept if devices differ along it by this share of one device's variance: more, while that is only assumed.
LEAST_RATIO, LEAST_ASSUMED_RATIO = 0.1, 0.8
FURTHEST = 2.0  # from the gallery's centre, as a multiple of the median, that a device counts as lying
POOLED_BURSTS = 3000  # how much of the gallery is read to learn how its packets vary
RUN_BURSTS = 10  # the mean of this many in a row shows a device's drift
PRIOR_BURSTS = 100  # the calibration counts as this many bursts
PRIOR_DEVICES = 1  # and as this many devices
# For what the calibration never saw: between days, each value moves by as much as this noise power, and by this
# share of its variance between devices.
DAY_FLOOR, OWN_FLOOR = 1.5e-3, 0.035

SAME = 3  # the first hypotheses, in which the template's device is the sender
POPULATION = 3  # the one that places a burst about the gallery's centre, and not about the template


class Space(NamedTuple):
    centre: Floats  # [shape]
    axes: Floats  # [axis, shape]
    whiteners: Floats  # [snr, hypothesis, axis, axis]: inverse Cholesky factors
    log_weights: Floats  # [snr, hypothesis]: the prior, with the density's normalisation
    telling: Floats  # [snr, axis]: the weights of a rough distance

    def reduce(self, fingerprints: Fingerprints) -> Floats:
        return (fingerprints[:, SHAPE_FROM:] - self.centre) @ self.axes.T


def ratios_and_axes(signal: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Solve signal v = ratio * noise v, lowest ratio first. SciPy's solver would hold the GIL, and so the requests."""
    whitener = np.linalg.inv(np.linalg.cholesky(noise))
    ratios, vectors = np.linalg.eigh(whitener @ signal @ whitener.T)
    return ratios, whitener.T @ vectors


def noise_metric(variation: Variation) -> Floats:
    """The noise covariance, kept well clear of singular: the embedding is nearly linear in the measurements."""
    own = np.diag(variation.noise)
    return variation.noise + np.diag(0.3 * own + 1e-3 * np.median(own) + 1e-12)


def _beyond_noise(rows: Floats, noise: Floats, freedom: float) -> Floats:
    """The covariance of `rows` less `noise`, in the directions where sampling error cannot explain it."""
    values, vectors = ratios_and_axes(rows.T @ rows / freedom, noise)
    real = values > (1 + np.sqrt(len(noise) / freedom)) ** 2
    directions = noise @ vectors[:, real]
    return (directions * (values[real] - 1)) @ directions.T


def _observed(templates: Sequence[Template], noise: Floats) -> tuple[Floats, Floats, int]:
    """How the gallery's own bursts vary beyond noise, in all and slowly; and their degrees of freedom."""
    rows, runs, powers, freedom = [], [], [], 0
    for template in sorted(templates, key=lambda template: (-template.bursts, template.device_id)):
        power = noise_powers(template.deviations) * 10 ** (-template.snr_db / 10)
        usual = np.sort(power)[len(power) // 2]
        # Bursts much noisier than the rest would pass their noise off as variation.
        rows.append(template.deviations[:, SHAPE_FROM:] * np.sqrt(np.minimum(1, usual / power))[:, None])
        powers.append(np.minimum(power, usual))
        if (count := len(power) // RUN_BURSTS) > 1:
            runs.append(rows[-1][: count * RUN_BURSTS].reshape(count, RUN_BURSTS, -1).mean(1))
        freedom += len(power) - 1
        if freedom >= POOLED_BURSTS or len(power) == 1:
            break
    none = np.zeros_like(noise)
    if not freedom:
        return none, none, 0
    noise = noise * np.concatenate(powers).mean()
    packet = _beyond_noise(np.concatenate(rows), noise, freedom)
    if not runs:
        return packet, none, freedom
    steps = np.concatenate([np.diff(part, axis=0) for part in rows])
    quick = _beyond_noise(steps / np.sqrt(2), noise, freedom / 1.5)
    slow = np.concatenate(runs)
    return packet, _beyond_noise(slow, (noise + quick) / RUN_BURSTS, len(slow) - len(runs)), freedom


def _fleet(shapes: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The devices' centre, and each one's place about it. An odd one is drawn in, or strangers would seem rare."""
    middle = np.median(shapes[:: 1 + len(shapes) // 500], axis=0)
    away = shapes - middle
    lengths = np.sqrt(away**2 @ (1 / variances).astype(np.float32)) + 1e-9
    away *= np.minimum(1, FURTHEST * np.median(lengths) / lengths)[:, None]
    return middle + away.mean(0), away - away.mean(0)


def fit_space(variation: Variation, templates: Sequence[Template], means: Fingerprints) -> Space:
    """Adapt to the `templates` enrolled here. means: the first anchor of each device that can be matched."""
    noise = noise_metric(variation)
    packet, drift, freedom = _observed(templates, noise)
    # The template's day and the burst's both count. One sitting understates the rest, so it counts more.
    steady: Floats = 2 * variation.day + DAY_FLOOR * noise + 1.5 * packet + 30 * drift
    steady += OWN_FLOOR * np.diag(np.diag(variation.device))
    steady += variation.packet * PRIOR_BURSTS / (PRIOR_BURSTS + freedom)
    centre, centred = _fleet(means[:, SHAPE_FROM:], np.diag(variation.device + steady))
    assumed = PRIOR_DEVICES / (PRIOR_DEVICES + len(means) - 1)
    between: Floats = assumed * (variation.device + centred.T @ centred / PRIOR_DEVICES)
    enrolled_noise = 10 ** (-float(np.median(means[:, SNR_DB])) / 10)
    template_noise = enrolled_noise / np.median([template.bursts for template in templates])

    ratios, axes = ratios_and_axes(between, steady + max(enrolled_noise, 3e-3) * noise)
    kept = np.sum(ratios > LEAST_RATIO + LEAST_ASSUMED_RATIO * assumed)
    axes = axes[:, ::-1][:, : min(max(int(kept), FEWEST_AXES), MOST_AXES)]
    covariances: list[Floats] = [between, steady, noise, variation.day, variation.device]
    between, steady, noise, day, one_model = (axes.T @ matrix @ axes for matrix in covariances)
    within = steady + (10 ** (-SNRS_DB / 10) + template_noise)[:, None, None] * noise
    # What differs most between devices is what their design holds least firmly, so it also moves most when cold.
    loosest = np.outer(between[0], between[0]) / between[0, 0]
    # Each hypothesis has a weight, and adds a covariance to `within`.
    same = [
        (0.7, 0 * within),
        (0.15, 12 * day + 0.1 * between),  # an unusual day, or channel
        (0.15, 0.8 * loosest),  # just switched on
    ]
    stranger = [
        (0.7, between * (1 + 1 / len(means))),  # another of the fleet
        (0.1, 2 * one_model),  # one of the template's own model, in a mixed fleet
        (0.25 * assumed, 0.4 * between),  # of one batch; a large gallery would show such pairs itself
        (0.05, 3 * within + 8 * between),  # another kind of radio
    ]
    factors = np.linalg.cholesky(np.stack([within + added for _, added in same + stranger], axis=1))
    weights = np.array([weight for weight, _ in same + stranger])
    weights[SAME:] /= weights[SAME:].sum()
    log_weights = np.log(weights) - np.log(np.diagonal(factors, axis1=2, axis2=3)).sum(2)
    near, far = (np.diagonal(matrices, axis1=1, axis2=2) for matrices in (within, within + 2 * between))
    arrays = (centre, axes.T, np.linalg.inv(factors), log_weights, np.sqrt(np.abs(1 / near - 1 / far)))
    return Space(*(np.ascontiguousarray(array, np.float32) for array in arrays))
