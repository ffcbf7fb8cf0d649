"""The test for a run of packets that cannot be judged, behind which another radio could hide."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import bdtrc

LEAST_SHARE = 0.05  # any device may lose this many to collisions
CHANCE = 1e-6  # of such a run, for each packet: at 24 a day, far under the rate of other false alarms
HABIT_PACKETS = 32  # that it takes to know what share a device usually has


class Tally(NamedTuple):
    packets: int
    spoiled: int


def unusual_run(
    spoiled: Sequence[bool], passed_over: Sequence[int], whole: Tally, daily_packets: float, needs_habit: bool
) -> int:
    """Return how many of the latest packets make a run with too many spoiled ones to be chance, or 0.

    passed_over: for each, the sound packets just before it that were not kept. whole: all that the device has sent.
    needs_habit: the fault is one that some devices always have, so only a change says anything.
    """
    limit, count, total, length = CHANCE * 24 / max(24, daily_packets), 0, 0, 0
    for back, (bad, before) in enumerate(zip(reversed(spoiled), reversed(passed_over), strict=True), 1):
        count, total = count + bad, total + 1
        earlier = Tally(whole.packets - total, whole.spoiled - count)
        known = earlier.packets >= HABIT_PACKETS
        if bad and (known or not (needs_habit or whole.packets >= 2 * HABIT_PACKETS)):
            # Two standard deviations over the earlier count, which is itself a matter of chance.
            usual = (earlier.spoiled + 2 * earlier.spoiled**0.5) / max(1, earlier.packets)
            if (chance := bdtrc(count - 1, total, min(1.0, max(LEAST_SHARE, usual * known)))) < limit:
                length, limit = back, chance
        total += before
    return length
