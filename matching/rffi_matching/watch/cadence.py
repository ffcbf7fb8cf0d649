"""How often a device or a receiver is heard, and so when its silence means something."""

from math import exp
from typing import NamedTuple, Self

SAME_PACKET_S = 2.0
FEWEST_GAPS = 6
# Six lost packets in a row are rare on a link that loses one in five; so is a gap three times the longest yet.
USUAL_GAPS, LONGEST_GAPS = 6, 3
LONGEST_GAP_S = 7 * 86400.0  # anything longer is a clock that was set, or a device that came back
FORGETTING_S = 14 * 86400.0  # so that one outage does not blunt the test for good


class Cadence(NamedTuple):
    """Times are of capture. A turn counts every burst that the service has had, from any sender.

    Sensors buffer, so one sender's day may arrive after another's. A sender is therefore late only if it is late by
    both counts: in time, and in turns.
    """

    first_s: float
    last_s: float
    turn: int
    gaps: int = 0
    usual_gap_s: float = 0.0
    longest_gap_s: float = 0.0
    returns: int = 0  # how often it was heard after others
    longest_wait: float = 0.0  # in turns

    def heard(self, time_s: float, turn: int, bursts: int = 1) -> Self:
        """turn: that of the last of these bursts."""
        gap_s, wait = min(time_s - self.last_s, LONGEST_GAP_S), turn - self.turn
        new, fading = gap_s > SAME_PACKET_S, exp(-max(0.0, gap_s) / FORGETTING_S)
        return type(self)(
            min(self.first_s, time_s),
            max(self.last_s, time_s),
            turn,
            self.gaps + new,
            self.usual_gap_s + new * (gap_s - self.usual_gap_s) / min(self.gaps + 1, 20),
            max(gap_s, fading * self.longest_gap_s),
            self.returns + (wait > bursts),
            max(wait, fading * self.longest_wait),
        )

    def patience_s(self, least_s: float) -> float | None:
        """How long it may be silent; None until it has shown a rhythm."""
        if self.gaps < FEWEST_GAPS or self.last_s - self.first_s < 2 * least_s:
            return None
        return max(least_s, USUAL_GAPS * self.usual_gap_s, LONGEST_GAPS * self.longest_gap_s)

    def has_missed_turns(self, turn: int) -> bool:
        return self.returns >= FEWEST_GAPS and turn - self.turn > 2 * self.longest_wait
