"""Frames that the front end cannot tell from one copy of a wider transmission, but a radio's known flaws can."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from rffi_inference.model import Model
from rffi_matching.decisions import MARGIN, Match, undecided
from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.grouping import SMALLEST_GROUP
from rffi_matching.templates import Context
from rffi_matching.wide import Widening, odds_of_wide, wide_among
from rffi_radio.protocols.fits import Layout

# A rejection raises an alarm, so it stands only if a forger is about three times as likely. benchmarks/wide_frames.py
# shows the price on each side.
_LEAST_ODDS = -1.0
_RECONSIDERED = frozenset({"unknown_transmitter", "claim_mismatch", "ambiguous", "low_snr", "mixed_transmitters"})


@cache
def _widening(embedding_size: int, *layouts: Layout | None) -> Widening:
    """Each part of a fingerprint is its embedding, then its values' real parts, then their imaginary parts."""
    first, rows = 0, []
    for layout in filter(None, layouts):
        first += embedding_size
        for _ in ("real", "imaginary"):
            rows += [(first + value, factor, spread) for value, factor, spread in layout.when_wide]
            first += layout.values
    return Widening(*map(np.array, zip(*rows, strict=True)))


def _widening_of(model: Model) -> Widening:
    return _widening(model.network_at.embedding_size, model.front_end.layout, model.front_end.frame_layout)


def reconsider(
    model: Model, gallery: Gallery, context: Context, claim: str | None, suspects: Fingerprints, match: Match
) -> Match:
    """Return `unsupported_frame` in place of a verdict that a device's wide frames explain better.

    suspects: those of the verdict's bursts that may be wide.
    """
    if match.reason not in _RECONSIDERED:
        return match
    odds = odds_of_wide(
        gallery, context, _widening_of(model), suspects.mean() if len(suspects) > 1 else suspects, claim
    )
    # A verdict that is inconclusive already keeps its reason, unless an ordinary frame is clearly less likely.
    wide = odds and odds.to_forger > _LEAST_ODDS and (match.decision == "reject" or odds.to_ordinary > MARGIN)
    return undecided("unsupported_frame") if wide else match


def wide_in_capture(
    model: Model, setting: str, fingerprints: Fingerprints, maybe_wide: Floats, groups: Ints
) -> NDArray[np.bool_]:
    """Which bursts are wide, by those of the same transmitter (`groups`) that cannot be."""
    wide, framed = np.zeros(len(groups), bool), np.isfinite(fingerprints.errors).all(1)
    for group in np.unique(groups[maybe_wide > 0]):
        suspects, narrow = ((groups == group) & framed & (maybe_wide == flag) for flag in (1, 0))
        if narrow.sum() >= SMALLEST_GROUP:
            wide[suspects] = wide_among(
                model.calibration.of(setting), _widening_of(model), fingerprints[suspects], fingerprints[narrow]
            )
    return wide
