"""The checks that keep a wrong radio out of a template."""

from collections import Counter
from typing import Literal

import numpy as np

from rffi_matching.fingerprints import CFO_HZ, SNR_DB, Fingerprints, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.grouping import STRAY
from rffi_matching.roster import places_of
from rffi_matching.scoring import SCORE
from rffi_matching.templates import Context

Kind = Literal["several_transmitters", "matches_another_device", "differs_from_earlier"]
MOST_STRAYS = 0.3


class EnrolmentConflict(ValueError):
    def __init__(self, kind: Kind, cause: str, **details: object) -> None:
        super().__init__(cause)
        self.kind, self.details = kind, details


def check_one_transmitter(fingerprints: Fingerprints, groups: Ints) -> None:
    """Raise unless `groups` shows a single transmitter, and a few strays at most."""
    strays = int(np.sum(groups == STRAY))
    if groups.max() == 0 and strays <= MOST_STRAYS * len(groups):
        return
    listed = [
        {
            "group": group,
            "bursts": int(np.sum(groups == group)),
            "cfo_hz": round(float(np.median(fingerprints[groups == group, CFO_HZ])), 1),
            "snr_db": round(float(np.median(fingerprints[groups == group, SNR_DB])), 1),
        }
        for group in range(groups.max() + 1)
    ]
    cause = f"the bursts come from more than one transmitter ({len(listed)} groups, {strays} strays): pick a group"
    raise EnrolmentConflict("several_transmitters", cause, groups=listed, strays=strays)


def check_identity(gallery: Gallery, context: Context, device_id: str, fingerprints: Fingerprints) -> None:
    """Raise if most of the bursts are another enrolled device's, or are unlike this device's earlier ones."""
    roster = gallery.rosters.get(context)
    if roster is None:
        return
    fingerprints = np.ascontiguousarray(fingerprints[:: 1 + len(fingerprints) // 100])
    named = Counter(
        match.candidates[0]["device_id"]
        for match in gallery.match(context, fingerprints)
        if match.decision == "accept" or match.reason in ("revoked", "not_comparable")
    )
    for other, count in named.items():
        if other != device_id and count > len(fingerprints) / 2:
            cause = f"the bursts match the enrolled device {other}: force the enrolment if this is another radio"
            raise EnrolmentConflict("matches_another_device", cause, device_id=other)
    if (own := roster.index.get(device_id)) is not None:
        ranking = roster.rank(fingerprints, own)
        score = float(np.median(places_of(ranking, own)[:, SCORE]))
        if score < 0:  # likelier a stranger's
            cause = "the bursts do not match this device's earlier ones: force the enrolment if it is the same radio"
            raise EnrolmentConflict("differs_from_earlier", cause, score=round(score, 1))
