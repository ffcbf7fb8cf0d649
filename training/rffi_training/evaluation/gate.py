"""Whether a new model may replace the active one."""

from collections.abc import Mapping
from math import sqrt

MEASURES = ("eer", "strangers_accepted", "retuned_eer", "retuned_accepted")
LEAST_TOLERANCE = 0.01


def objections(
    new: Mapping[str, float], active: Mapping[str, float], active_name: str, stranger_bursts: int
) -> list[str]:
    """Compare both models' figures on the same held-out strangers. What was not measured is an objection too."""
    if "eer" not in new:
        return ["no device was held out as a stranger; that needs three devices or more, and --strangers above 0"]
    if "retuned_eer" not in new:
        return ["its network sees the carrier offset (keep_cfo), so it cannot be shown to reject a retuned stranger"]
    return [
        f"{name} is {new[name]:.1%}, against {active[name]:.1%} for {active_name}"
        for name in MEASURES
        if name in active and new[name] > active[name] + _tolerance(active[name], stranger_bursts)
    ]


def _tolerance(rate: float, bursts: int) -> float:
    """One standard error: a gap of a few bursts either way, which a second recording would not repeat."""
    return max(LEAST_TOLERANCE, sqrt(rate * (1 - rate) / bursts))
