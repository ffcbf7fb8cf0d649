"""The scorer's model of one gallery: the bundle's covariances, blended with the fleet's, on the axes that matter.

Only differences within the gallery are modelled, so whatever a receiver adds to every burst cancels.
"""

from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from rffi_matching.calibration import Variation, Weights
from rffi_matching.fingerprints import Fingerprints, Floats
from rffi_matching.plda.covariances import lesser, noise_correlation, ratios_and_axes, scaled
from rffi_matching.plda.fleet import Fleet, Shown

# For each part of a frame. The time of a verdict grows with their cube, and more did not lower the error.
FEWEST_AXES, MOST_AXES = 4, 16
# A few strangers are radios of another kind altogether. Their tails are the heaviest, so that a burst which is far
# from everything is a stranger's.
OUTLANDISH_SHARE, OUTLANDISH_FREEDOM = 0.01, 1.0


class Projection(NamedTuple):
    """From one part's values to its axes."""

    centre: Floats  # [value]
    axes: Floats  # [axis, value]
    correlation: Floats  # [value, value]: of the noise


class Space(NamedTuple):
    """Covariances are [axis, axis]. The preamble's axes come first, so their block serves a burst with no frame."""

    preamble: Projection
    frame: Projection
    day: Floats
    packet: Floats
    noise: Floats  # of a usual burst
    unusual: Floats  # what an unusual day adds to the device's own changes
    alike: Floats  # what a stranger of the template's own model adds
    device: Floats  # what any stranger of the fleet adds, about its centre
    # [without frame, with]: each hypothesis's log prior, plus the log of its density's constant.
    log_usual: Floats
    log_unusual: Floats
    log_alike: Floats
    log_other: Floats
    log_outlandish: Floats
    freedom: float
    stranger_freedom: float
    usual_distance: Floats  # [without frame, with]: between two radios of one model, as `trust` measures it

    def project(self, values: Floats) -> Floats:
        """[row, value] to [row, axis]."""
        parts = np.split(values, [len(self.preamble.centre)], axis=1)
        return np.hstack(
            [(own - on.centre) @ on.axes.T for own, on in zip(parts, (self.preamble, self.frame), strict=True)]
        )

    def noiseless_ratio(self) -> float:
        """About what a device's own preamble's ratio is when there is no noise."""
        own = slice(len(self.preamble.axes))
        within = (2 * self.day + self.packet)[own, own]
        volumes = [np.linalg.slogdet(matrix).logabsdet / 2 for matrix in (within + self.alike[own, own], within)]
        return float(volumes[0] - volumes[1])

    def noisiness(self, means: Fingerprints) -> Floats:
        """[row, axis]: about how noisy each row is there, as a standard deviation; infinite where it has no values."""
        parts = np.split(means.errors, [len(self.preamble.centre)], axis=1)
        with np.errstate(invalid="ignore"):
            variances = np.hstack(
                [own**2 @ on.axes.T**2 for own, on in zip(parts, (self.preamble, self.frame), strict=True)]
            )
        return np.nan_to_num(np.sqrt(variances), nan=np.inf, posinf=np.inf)


class Blend(NamedTuple):
    """[value, value]: the best estimate of each covariance, from the bundle and the gallery."""

    device: Floats
    day: Floats
    packet: Floats
    alike: Floats
    within: Floats  # of a usual burst about its own device's template


def blend(variation: Variation, weights: Weights, fleet: Fleet) -> Blend:
    packet = fleet.packet.blended(variation.packet, weights.prior_bursts)
    hinted = weights.day_from_packets * fleet.packet.covariance + weights.day_from_drift * fleet.drift.covariance
    assumed = weights.day_from_bundle * variation.day + hinted
    day = fleet.day.blended(assumed, weights.prior_days, weights.day_from_gallery)
    correlation = noise_correlation(variation)
    day += weights.floor_from_noise * scaled(correlation, np.array(variation.usual_errors))
    day += weights.floor_from_devices * np.diag(np.diag(variation.device))
    within = 2 * day + packet + scaled(correlation, fleet.errors)  # the template's day and the burst's both count
    one_model = _closeness(fleet.device, variation.device, within) * variation.device
    device = fleet.device.blended(one_model, weights.prior_devices)
    # A fleet of several models spreads further than one model does, so its own spread cannot stand in here.
    shown = fleet.day.blended(hinted, weights.prior_days)
    alike = weights.alike_from_bundle * one_model + weights.alike_from_changes * shown
    return Blend(device, day, packet, alike, within)


def _closeness(shown: Shown, usual: Floats, within: Floats) -> float:
    """A gallery's spread as a share of the `usual` one, or 1 if it is wider, as several models would make it.

    Two devices cannot show in which directions their fleet varies, but every direction tells of its scale. Without
    this, a small gallery of one close batch lets its strangers in.
    """
    known = np.ix_(shown.freedom > 0, shown.freedom > 0)
    precision = np.linalg.inv((usual + within)[known])
    spread, expected = np.sum(precision * shown.covariance[known]), np.sum(precision * usual[known])
    return float(spread / expected) if spread < expected else 1.0


def fit_space(variation: Variation, weights: Weights, fleet: Fleet) -> Space:
    device, day, packet, alike, within = blend(variation, weights, fleet)
    correlation = noise_correlation(variation)
    noise = scaled(correlation, fleet.errors)
    parts = [*variation.parts, slice(0, 0)][:2]
    axes = [_telling_axes(device[part, part], within[part, part], weights.least_ratio) for part in parts]
    preamble, frame = [
        Projection(*_singles(fleet.centre[part], own, correlation[part, part]))
        for part, own in zip(parts, axes, strict=True)
    ]
    both = block_diag(*axes)
    # The fleet's centre is itself uncertain, by as much as one device if that is all there is.
    about_centre = scaled(device, np.sqrt(1 + 1 / (1 + fleet.device.freedom)))
    # What differs most between devices is what their design holds least firmly, so it also moves most when they are
    # cold. The lesser of the fleet's spread and one model's is used, since a fleet may hold many models.
    loosest = lesser(both @ device @ both.T, both @ variation.device @ both.T)
    sizes = len(axes[0]), len(both)

    def log_weight(share: float, freedom: float) -> Floats:
        return np.array(
            [log(share) + lgamma((freedom + k) / 2) - lgamma(freedom / 2) - k / 2 * log(freedom) for k in sizes]
        )

    # `Space.noisiness` takes each value's noise to be independent, so `noise` is held as a multiple of that.
    per_noisiness = 1 / np.sqrt(both**2 @ fleet.errors**2)
    return Space(
        preamble,
        frame,
        day=both @ day @ both.T,
        packet=both @ packet @ both.T,
        noise=scaled(both @ noise @ both.T, per_noisiness),
        unusual=weights.unusual_from_day * both @ day @ both.T + weights.unusual_from_devices * loosest,
        alike=both @ alike @ both.T,
        device=both @ about_centre @ both.T + weights.least_spread * np.eye(len(both)),
        log_usual=log_weight(1 - weights.unusual_share, weights.freedom),
        log_unusual=log_weight(weights.unusual_share, weights.freedom),
        log_alike=log_weight(weights.alike_share, weights.stranger_freedom),
        log_other=log_weight(1 - weights.alike_share, weights.stranger_freedom),
        log_outlandish=log_weight(OUTLANDISH_SHARE, OUTLANDISH_FREEDOM),
        freedom=float(weights.freedom),
        stranger_freedom=float(weights.stranger_freedom),
        usual_distance=np.cumsum([np.linalg.solve(within[on, on], variation.device[on, on]).trace() for on in parts]),
    )


def _telling_axes(device: Floats, within: Floats, least_ratio: float) -> Floats:
    ratios, axes = ratios_and_axes(device, within)
    return axes[: np.clip(np.sum(ratios > least_ratio), FEWEST_AXES, MOST_AXES)]


def _singles(*arrays: Floats) -> list[Floats]:
    return [np.ascontiguousarray(array, np.float32) for array in arrays]
