"""The test for a run of packets that cannot be judged, behind which another radio could hide."""

from collections.abc import Sequence

from scipy.special import bdtrc

LEAST_SHARE = 0.02  # any device loses this many to collisions
CHANCE = 1e-6  # of such a run, for each packet: at 24 a day, far under the rate of other false alarms


def unusual_run(spoiled: Sequence[bool], passed_over: Sequence[int], usual_share: float, daily_packets: float) -> int:
    """Return how many of the latest packets make a run with too many spoiled ones to be chance, or 0.

    passed_over: for each, the sound packets just before it that were not kept.
    """
    share, limit = max(LEAST_SHARE, usual_share), CHANCE * 24 / max(24, daily_packets)
    count = total = length = 0
    for back, (bad, before) in enumerate(zip(reversed(spoiled), reversed(passed_over), strict=True), 1):
        count, total = count + bad, total + 1
        if bad and (chance := bdtrc(count - 1, total, share)) < limit:
            length, limit = back, chance
        total += before
    return length
