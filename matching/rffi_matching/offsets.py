"""The carrier offset as evidence. How much it says depends on the oscillators that the fleet has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rffi_matching.calibration import SCALES_PPM, Variation
from rffi_matching.fingerprints import Fingerprints, Floats
from rffi_matching.kernels import compiled
from rffi_matching.plda.fleet import days_to_learn_from
from rffi_matching.templates import Template

JUMPED = 0.005  # the chance that a device's offset is nowhere near its template: bounds the evidence against
RETUNED = 0.03  # the chance that a stranger is tuned to a template: bounds the evidence for
TRACKING_PPM = 0.006  # how far a tracked drift is out, since the reference device moves too
RECEIVER_PPM = 0.5  # how far a temperature-compensated receiver is out
NEGLIGIBLE = 1e-3  # a scale this unlikely is left out, to save time


class Oscillators(NamedTuple):
    """One context's gallery, in ppm."""

    middle_hz: Floats  # [template]: of the offsets that it has shown
    carrier_hz: Floats  # [template]: at which it showed them, or 0
    half_range: Floats  # [template]
    moves: Floats  # [(probability, scale)]: of a device's change between two days
    spreads: Floats  # [(probability, scale)]: of the fleet about its centre
    centre: float
    usual_carrier_hz: float
    packet_variance: float
    noise_variance: float  # at an SNR of 1
    receiver_drift: float


@compiled
def _plateau(difference: float, half_width: float, variance: float) -> float:
    """A density that is flat within `half_width`, and falls outside as Student's t with 3 degrees of freedom.

    Oscillators step as well as creep, and no lighter tail with a closed form allows for that.
    """
    outside = max(0.0, abs(difference) - half_width)
    return 1 / ((np.pi / 2 * np.sqrt(3 * variance) + 2 * half_width) * (1 + outside * outside / (3 * variance)) ** 2)


def scale_likelihoods(differences_ppm: Floats, variances: Floats | float) -> Floats:
    """[scale]: the likelihood of each of SCALES_PPM, up to a factor, for differences that also have `variances`."""
    total = SCALES_PPM[:, None] ** 2 + variances
    logs = np.sum(-0.5 * np.log(total) - 2 * np.log1p(differences_ppm**2 / (3 * total)), axis=1)
    return np.exp(logs - logs.max())


def fleet_likelihoods(variation: Variation, templates: Sequence[Template], means: Fingerprints) -> Floats:
    """[spread, daily move]: how well each pair of SCALES_PPM explains these devices."""
    usual_hz, ppm = variation.carrier_hz, means.offsets_ppm(variation.carrier_hz)
    apart = np.sort(np.abs(ppm - np.median(ppm)))[1:]  # one of them only placed the centre
    days = days_to_learn_from(templates)
    daily, own = Fingerprints.join(days), np.diff(np.repeat(np.arange(len(days)), [len(one) for one in days])) == 0
    noise = variation.offset_noise_ppm2 * (daily.noise_power[1:] + daily.noise_power[:-1])[own]
    # A fleet's centre is its receiver's error, plus what is left of its own spread. With one device, that is all.
    centre = np.array([np.median(ppm) * np.sqrt(len(ppm))])
    spreads = np.multiply(scale_likelihoods(apart, 0.0), scale_likelihoods(centre, len(ppm) * RECEIVER_PPM**2))
    return np.outer(spreads, scale_likelihoods(np.diff(daily.offsets_ppm(usual_hz))[own], noise))


def fit_oscillators(
    variation: Variation, posterior: Floats, templates: Sequence[Template], means: Fingerprints, drift_ppm: float
) -> Oscillators:
    """posterior: [spread, daily move], up to a factor."""
    per_ppm = means.hertz_per_ppm(variation.carrier_hz)
    low, high = np.array([template.cfo_range_hz for template in templates]).T
    bursts = np.array([template.bursts for template in templates])
    noise = np.sqrt(variation.offset_packet_ppm2 + variation.offset_noise_ppm2 * means.noise_power * bursts)
    # Nearly all of that noise lies within two standard deviations, and is no part of the oscillator's range.
    half_range = np.maximum((high - low) / 2 / per_ppm - 2 * noise, 0)
    return Oscillators(
        middle_hz=means.cfo_hz + (half_range > 0) * (low + high) / 2,
        carrier_hz=means.carrier_hz.astype(np.float64),
        half_range=half_range,
        moves=_likely(posterior.sum(0), SCALES_PPM),
        spreads=_likely(posterior.sum(1), SCALES_PPM * np.sqrt(1 + 1 / len(means))),
        centre=float(np.median(means.cfo_hz / per_ppm)),
        usual_carrier_hz=variation.carrier_hz,
        packet_variance=variation.offset_packet_ppm2 + (TRACKING_PPM**2 if drift_ppm else 0),
        noise_variance=variation.offset_noise_ppm2,
        receiver_drift=float(drift_ppm),
    )


def _likely(weights: Floats, scales: Floats) -> Floats:
    kept = weights > NEGLIGIBLE * weights.sum()
    return np.column_stack([weights[kept] / weights[kept].sum(), scales[kept]])


@compiled
def drift_from(template: int, cfo_hz: float, carrier_hz: float, of: Oscillators) -> tuple[float, float]:
    """How far a burst's offset lies from a template's, less the receiver's drift, in ppm; and Hz per ppm."""
    theirs = of.carrier_hz[template]
    per_ppm = 1e-6 * (carrier_hz if carrier_hz else theirs if theirs else of.usual_carrier_hz)
    expected = of.middle_hz[template] * (carrier_hz / theirs if carrier_hz and theirs else 1.0)
    return (cfo_hz - expected) / per_ppm - of.receiver_drift, per_ppm


@compiled
def offset_score(template: int, drift_ppm: float, offset_ppm: float, snr_db: float, of: Oscillators) -> float:
    """The log-likelihood ratio of a burst's offset: the template's oscillator, against a stranger's."""
    variance, same, other = of.packet_variance + of.noise_variance * 10 ** (-snr_db / 10), 0.0, 0.0
    for share, scale in of.moves:
        same += share * _plateau(drift_ppm, of.half_range[template], variance + scale**2)
    for share, scale in of.spreads:
        other += share * _plateau(offset_ppm - of.receiver_drift - of.centre, 0.0, variance + scale**2)
    return np.log(((1 - JUMPED) * same + JUMPED * other) / ((1 - RETUNED) * other + RETUNED * same))
