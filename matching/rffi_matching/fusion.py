"""One decision from several bursts, in which a strong or a good one cannot carry the rest."""

from collections.abc import Iterator
from math import log

import numpy as np

from rffi_matching.decisions import Evidence, Match, Reason, undecided
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.gallery import Gallery
from rffi_matching.grouping import split_transmitters
from rffi_matching.templates import Context

MISMATCH = -3.0  # a burst that scores under this is not the device's
WEAKER_DB = 6.0  # a burst with four times another's noise has little say in their mean


def match_together(gallery: Gallery, context: Context, fingerprints: Fingerprints, claim: str | None = None) -> Match:
    """Judge the bursts' mean. That averages their noise away, but not what they share: the day and the channel."""
    bands, clusters = split_transmitters(gallery.calibration.of(context.setting), fingerprints)
    (match,) = gallery.match(context, fingerprints.mean(), claim)
    if match.reason == "revoked" or (claim is not None and not gallery.knows(claim)):
        return match
    if np.ptp(bands) or (match.device_id is None and np.ptp(clusters)):
        return undecided("mixed_transmitters")
    if match.device_id and (doubt := _doubt(gallery, context, fingerprints, match.device_id)):
        return Match("inconclusive", doubt, None, match.confidence, match.candidates, match.evidence)
    return match


def _doubt(gallery: Gallery, context: Context, fingerprints: Fingerprints, device_id: str) -> Reason | None:
    """Why some of the bursts may not be the device's, though their mean is."""
    scorer = gallery.scorers[context]
    device, hardware = scorer.index[device_id], []
    # The worst of a device's own bursts scores lower the more there are, so a few are held to more than many.
    least = max(MISMATCH, -log(len(fingerprints)) / 2)
    for evidence in scorer.weigh(fingerprints, device):
        own = evidence.about(device_id)
        if own is None or own.score < MISMATCH or _is_anothers(gallery, evidence, own.score):
            return "mixed_transmitters"
        if own.hardware < (MISMATCH if evidence.weak else least):
            return "mixed_transmitters"
        hardware.append(own.hardware)
    # A score allows for a fade that spoils a device's whole day. These bursts share their day, so none has that excuse.
    ratios = scorer.score(fingerprints, np.full((len(fingerprints), 1), device)).ratio
    if ratios.min() < min(MISMATCH, -log(len(fingerprints))):
        return "mixed_transmitters"
    parts = Fingerprints.join(part.mean() for part in _standing_alone(fingerprints, int(np.argmax(hardware))))
    for evidence in scorer.weigh(parts, device):
        own = evidence.about(device_id)
        if own is None or not gallery.policy.shows_hardware(own, evidence):
            return "low_snr" if evidence.weak else "mixed_transmitters"
    return None


def _is_anothers(gallery: Gallery, evidence: Evidence, own_score: float) -> bool:
    return evidence.comparisons[0].score > max(own_score - MISMATCH, gallery.policy.threshold(evidence))


def _standing_alone(fingerprints: Fingerprints, best: int) -> Iterator[Fingerprints]:
    """The parts that must show the hardware by themselves: all but the best burst, and each tier of weaker ones."""
    yield fingerprints[np.arange(len(fingerprints)) != best]
    while len(fingerprints := fingerprints[fingerprints.snr_db < fingerprints.snr_db.max() - WEAKER_DB]):
        yield fingerprints
