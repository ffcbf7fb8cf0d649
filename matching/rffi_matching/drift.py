"""Follow a receiver's oscillator from its sightings of reference devices."""

from collections import defaultdict, deque
from functools import partial
from statistics import median

SIGHTINGS = 9
AGREEING = 7  # of the last SIGHTINGS, so that a few look-alikes move nothing
AGREEMENT_PPM = 0.4
WORTH_STORING_PPM = 0.01


class OffsetTracker:
    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = defaultdict(partial(deque, maxlen=SIGHTINGS))
        self._reported: dict[str, float] = {}

    def observe(self, receiver: str, offset_ppm: float) -> float | None:
        """Take one `Match.reference_offset`. Return the receiver's new offset if it has moved."""
        recent = self._recent[receiver]
        recent.append(offset_ppm)
        middle = median(recent)
        if sum(abs(seen - middle) < AGREEMENT_PPM for seen in recent) < AGREEING:
            return None
        noise = median(abs(seen - middle) for seen in recent)
        if receiver in self._reported and abs(middle - self._reported[receiver]) < max(WORTH_STORING_PPM, 2 * noise):
            return None
        self._reported[receiver] = middle
        return middle
