"""The stored traffic that may be a device's though it is not filed under it, and is erased with it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from sqlalchemy import Connection

from rffi_matching.calibration import family_of
from rffi_matching.decisions import AGAINST
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.gallery import Gallery
from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_service.database.heard import Kept, by_context, read_kept
from rffi_service.database.watch_tables import heard
from rffi_service.state.recogniser import Recogniser


def resembling(connection: Connection, known: Recogniser, device_id: str) -> list[int]:
    """Such as its bursts from before it was enrolled, and those in which it used another device's address."""
    if device_id not in known.members:
        return []
    stored = read_kept(connection, known.model)
    alike = list(_alike(known.gallery, device_id, stored))
    victims = heard.c.device_id.in_({one.device_id for one in alike} - {None, device_id})
    bare = read_kept(connection, known.model, victims, bare=True)
    alike += _alike(known.gallery, device_id, bare)
    # Another receiver may have heard the same packet too weakly to show who sent it.
    times_s = defaultdict(list)
    for one in alike:
        times_s[one.address].append(one.captured)
    return [one.burst_id for one in alike] + [
        one.burst_id
        for one in stored + bare
        if one.address and any(abs(one.captured - time_s) < SAME_PACKET_S for time_s in times_s[one.address])
    ]


def _alike(gallery: Gallery, device_id: str, stored: Sequence[Kept]) -> Iterator[Kept]:
    """Those that name it first; and those whose hardware fits a radio of its, on any receiver and at any offset."""
    for context, bursts in by_context(stored).items():
        prints = Fingerprints.join(one.fingerprint for one in bursts)
        firsts = (match.candidates[:1] for match in gallery.match(context, prints))
        found = np.array([any(c["device_id"] == device_id and c["score"] > AGAINST for c in first) for first in firsts])
        for at, scorer in gallery.scorers.items():
            own = [number for number, template in enumerate(scorer.templates) if template.device_id == device_id]
            if own and family_of(at.setting) == family_of(context.setting):
                # A look-alike keeps its own bursts, which fit it better.
                claimed = [scorer.index.get(one.device_id or "", own[0]) for one in bursts]
                scores = scorer.score(prints, np.array([[number, *own] for number in claimed])).hardware
                best = scores[:, 1:].max(1)
                found |= (best > 0) & (best >= scores[:, 0])
        yield from compress(bursts, found)
