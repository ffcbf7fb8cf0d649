"""How far each template's log-likelihood ratios can be taken at their word.

The nearest strangers are radios of the template's own model. A gallery of several such radios shows how close they
lie, so the ratios hold. One that has a single device, or several models, does not, and its ratios are scaled down.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rffi_matching.calibration import Weights
from rffi_matching.fingerprints import Floats

MOST_REFERENCES = 32  # about as many as the largest galleries that the weights are fitted on
# The fitted slacks are averages over fleets, but one look-alike is a large share of a small gallery's strangers. So a
# pair gets what a calibrated score needs at its worst SNR, and only about 30 devices get all that was fitted. Three
# real boards otherwise accept 2.4% of a fourth's packets.
PAIR_SLACK, SLACK_PER_LOG_DEVICES = 1.9, 0.25


class Company(NamedTuple):
    """[template]: what the rest of the gallery looks like from there."""

    others: Floats  # how many there are
    remoteness: Floats  # the log of their mean distance, over that between two radios of one model
    evenness: Floats  # the log of the nearest one's distance, over that mean: low where the gallery is in clumps


def company_of(points: Floats, references: list[int], usual_distance: float) -> Company:
    """points: [template, axis], in units of one device's own scatter. references: the templates to measure from."""
    references = references[:MOST_REFERENCES]
    halves = np.sum(points**2, 1) / 2
    # [reference, template]. One is added, since distances under a device's own scatter all mean the same.
    distances = 1 + np.maximum(halves[references, None] + halves - points[references] @ points.T, 0)
    itself = np.arange(len(references)), references
    distances[itself] = np.nan
    alone = np.isnan(distances).all(0)
    distances[:, alone] = 1
    mean, nearest = np.nanmean(distances, 0), np.fmin.reduce(distances, 0)
    others = np.where(alone, 0, len(references) - np.isin(np.arange(len(points)), references))
    return Company(others, np.log(mean / (1 + usual_distance)), np.log(nearest / mean))


def one_model_log_odds(company: Company, weights: Weights) -> Floats:
    return weights.one_model - weights.per_remoteness * company.remoteness + weights.per_evenness * company.evenness


def kinds(company: Company, weights: Weights) -> Floats:
    """[template, 3]: how far its gallery is one of a single device, of many of one model, or of several models."""
    many = company.others / (company.others + weights.half_trusted_devices)
    alike = expit(one_model_log_odds(company, weights))
    return np.column_stack([1 - many, many * alike, many * (1 - alike)])


def lines(company: Company, weights: Weights) -> Floats:
    """[template, (slope, bias)]: from each one's ratio to its score."""
    slopes = weights.slope, weights.slope_when_known, weights.slope
    odds = weights.odds, weights.odds_when_known, weights.odds_when_mixed
    return kinds(company, weights) @ np.column_stack([slopes, np.log(odds)])


def slacks(company: Company, weights: Weights) -> Floats:
    """[template]"""
    fitted = kinds(company, weights) @ [weights.slack, weights.slack_when_known, weights.slack_when_mixed]
    most = PAIR_SLACK + SLACK_PER_LOG_DEVICES * np.log(np.maximum(company.others, 1))
    return np.where(company.others > 0, np.minimum(fitted, most), fitted)
