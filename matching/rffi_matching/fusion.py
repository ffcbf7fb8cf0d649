"""One decision from several bursts."""

import numpy as np

from rffi_matching.fingerprints import SNR_DB, Fingerprints
from rffi_matching.gallery import Gallery, Match, undecided
from rffi_matching.grouping import split_transmitters
from rffi_matching.roster import places_of
from rffi_matching.scoring import SCORE
from rffi_matching.templates import Context, mean_fingerprint

MISMATCH = -3.0  # a burst that scores under this is not the device's


def match_together(gallery: Gallery, context: Context, fingerprints: Fingerprints, claim: str | None = None) -> Match:
    """Judge the bursts' mean. That averages their noise away, but not what they share: the day and the channel.

    No burst is let in on the strength of the others: one that does not fit makes the answer inconclusive.
    """
    bands, clusters = split_transmitters(gallery.calibration.of(context.setting), fingerprints)
    mean = mean_fingerprint(fingerprints)
    mean[SNR_DB] += 10 * np.log10(len(fingerprints))
    (match,) = gallery.match(context, mean[None], claim)
    if claim is not None and not gallery.knows(claim):
        return match
    if np.ptp(bands) or (match.device_id is None and np.ptp(clusters)):
        return undecided("mixed_transmitters")
    if match.device_id is None:
        return match
    roster = gallery.rosters[context]
    device = roster.index[match.device_id]
    ranking = roster.rank(fingerprints, device)
    own = places_of(ranking, device)[:, SCORE]
    best = ranking[:, 0, SCORE]
    another = (best > own - MISMATCH) & (best > gallery.threshold(len(roster.names)))
    if own.min() < MISMATCH or another.any():
        return Match("inconclusive", "mixed_transmitters", None, match.confidence, match.candidates)
    return match
