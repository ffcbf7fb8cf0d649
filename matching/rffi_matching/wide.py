"""Set a burst beside the hypothesis that an enrolled radio sent it as one copy of a wider transmission.

Such a copy keeps some of the radio's flaws and changes others, so the scorer takes it for a stranger's. Nothing
here can accept a burst: it only says when one should not be held against a device.
"""

from math import log
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from rffi_matching.calibration import Variation
from rffi_matching.decisions import MOST_FROM_OFFSET
from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.plda.covariances import noise_correlation, scaled
from rffi_matching.plda.space import blend
from rffi_matching.scorer import Scorer
from rffi_matching.templates import Context

FREEDOM = 50  # of Student's t: about one for each value
NEAREST = 3  # templates are tried in full
USUAL_MOVE_PPM = 0.3  # of a bare crystal between days; it only picks those templates
OTHER_OSCILLATOR = -3.0  # a lower score says that the offset is nowhere near the template's
CLEARLY_WIDE = 5.0  # log odds, to leave a burst out of an enrolment: an ordinary one then has under 1 chance in 150


class Widening(NamedTuple):
    """What a wide transmission makes of some of a fingerprint's values. Nothing is assumed about the others."""

    columns: Ints
    factors: Floats  # each value is multiplied by its own
    spreads: Floats  # give or take this multiple of its usual size


class Odds(NamedTuple):
    """Log-likelihood ratios of "a wide frame of this radio's"."""

    to_forger: float  # against an ordinary frame of a stranger's, or of a transmitter with no flaws if that fits better
    to_ordinary: float  # against an ordinary frame of this radio's


class _Radios(NamedTuple):
    """How radios vary, on a `Widening`'s columns. Covariances are [value, value]."""

    centre: Floats
    device: Floats
    day: Floats  # between a burst's day and its template's
    packet: Floats
    noise: Floats  # over its standard error


def _log_density(difference: Floats, covariance: Floats) -> float:
    """Less its constant."""
    lower = dpotrf(covariance, lower=True, clean=False)[0]
    white = dtrtrs(lower, difference, lower=True)[0]
    return float(-np.log(lower.diagonal()).sum() - (FREEDOM + len(white)) / 2 * np.log1p(white @ white / FREEDOM))


def _noise(radios: _Radios, errors: Floats) -> Floats:
    return radios.packet + scaled(radios.noise, errors)


def _as_wide(widening: Widening, radios: _Radios, values: Floats, noise: Floats, own: Floats, doubt: Floats) -> float:
    """The log density of a burst's `values`. own, doubt: the radio's usual values, and their covariance."""
    spread = np.diag(widening.spreads**2 * (own**2 + radios.device.diagonal()) / 2)
    return _log_density(values - widening.factors * own, noise + scaled(doubt, widening.factors) + spread)


_LEARNED: WeakKeyDictionary[Scorer, _Radios] = WeakKeyDictionary()


def _radios_of(gallery: Gallery, context: Context, columns: Ints) -> _Radios:
    scorer, calibration = gallery.scorers[context], gallery.calibration
    if scorer not in _LEARNED:
        variation, fleet, block = calibration.of(context.setting), scorer.learned.fleet, np.ix_(columns, columns)
        fitted = blend(variation, calibration.weights_of(context.setting), fleet)
        days = 1 + 1 / np.median([template.even_days for template in scorer.learned.templates])
        covariances = fitted.device, days * fitted.day, fitted.packet, noise_correlation(variation)
        _LEARNED[scorer] = _Radios(fleet.centre[columns], *(matrix[block] for matrix in covariances))
    return _LEARNED[scorer]


def _nearest(scorer: Scorer, burst: Fingerprints, kept: Ints, variances: Floats, carrier_hz: float) -> Ints:
    """The likeliest senders, by their offsets and the values that are `kept`."""
    moves = (scorer.means.offsets_ppm(carrier_hz) - burst.offsets_ppm(carrier_hz)) / USUAL_MOVE_PPM
    costs = (scorer.means.values[:, kept] - burst.values[:, kept]) ** 2 @ (0.5 / variances) + 2 * np.log1p(moves**2 / 3)
    return np.argsort(costs)[:NEAREST]


def odds_of_wide(
    gallery: Gallery, context: Context, widening: Widening, burst: Fingerprints, claim: str | None
) -> Odds | None:
    """For the claimed device, or else the likeliest. None if no device in good standing has the burst's offset."""
    scorer, columns = gallery.scorers.get(context), widening.columns
    if scorer is None or (claim is not None and claim not in scorer.index):
        return None
    variation, radios = gallery.calibration.of(context.setting), _radios_of(gallery, context, columns)
    values, noise = burst.values[0, columns], _noise(radios, burst.errors[0, columns])
    if claim is None:
        kept = widening.factors == 1
        senders = _nearest(scorer, burst, columns[kept], (noise + radios.day).diagonal()[kept], variation.carrier_hz)
    else:
        senders = np.array([scorer.index[claim]])
    lead, tried = 0.0 if claim else log(len(scorer.templates)), []
    for sender, offset in zip(senders, scorer.score(burst, senders[None]).offset[0], strict=True):
        if offset > OTHER_OSCILLATOR and not gallery.policy.bars(scorer.templates[sender]):
            # What the template lacks, such as a frame's values, is known only as well as any radio's.
            errors = scorer.means.errors[sender, columns]
            known = errors**2 < radios.device.diagonal() + radios.day.diagonal()
            own = np.where(known, scorer.means.values[sender, columns], radios.centre)
            doubt = radios.day + scaled(radios.device, ~known) + np.diag(np.where(known, errors, 0) ** 2)
            wide = _as_wide(widening, radios, values, noise, own, doubt)
            tried.append((wide + min(offset - lead, MOST_FROM_OFFSET), wide, own, doubt))
    if not tried:
        return None
    with_offset, wide, own, doubt = max(tried, key=lambda one: one[0])
    forger = _log_density(values - radios.centre, noise + radios.day + radios.device)
    if variation.flawless is not None:
        flawless = values - np.take(variation.flawless, columns)
        forger = max(forger, _log_density(flawless, noise + scaled(radios.day, widening.factors)))
    return Odds(with_offset - forger, wide - _log_density(values - own, noise + doubt))


def wide_among(variation: Variation, widening: Widening, suspects: Fingerprints, narrow: Fingerprints) -> list[bool]:
    """Which `suspects` are wide frames of the radio that sent the `narrow` ones, in the same capture."""
    columns, mean = widening.columns, narrow.mean()
    covariances = variation.device, variation.day, variation.packet, noise_correlation(variation)
    own = mean.values[0, columns]
    radios = _Radios(own, *(matrix[np.ix_(columns, columns)] for matrix in covariances))
    # A radio sets its power by each frame's rate, which moves its amplifier's flaws as another day does.
    doubt = scaled(radios.noise, mean.errors[0, columns]) + scaled(radios.day, np.sign(widening.factors))
    noises = (_noise(radios, errors) for errors in suspects.errors[:, columns])
    return [
        _as_wide(widening, radios, values, noise, own, doubt) - _log_density(values - own, noise + doubt) > CLEARLY_WIDE
        for values, noise in zip(suspects.values[:, columns], noises, strict=True)
    ]
