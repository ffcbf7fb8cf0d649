"""Whether a new model may replace the active one."""

from collections.abc import Mapping
from math import sqrt
from numbers import Real

OF_GENUINE = ("genuine_accepted", "genuine_misnamed")
OF_RETUNED = ("retuned_eer", "retuned_accepted")
MEASURES = (*OF_GENUINE, "eer", "strangers_accepted", *OF_RETUNED)
HIGHER_IS_BETTER = {"genuine_accepted"}
LEAST_TOLERANCE = 0.01


def objections(
    new: Mapping[str, float],
    active: Mapping[str, float],
    active_name: str,
    stranger_bursts: int,
    genuine_bursts: int = 0,
) -> list[str]:
    """Compare both models' figures on the same held-out bursts. What was not measured is an objection too."""
    if "eer" not in new or not stranger_bursts:
        return ["no device was held out as a stranger; that needs three devices or more, and --strangers above 0"]
    if "retuned_eer" not in new:
        return ["its network sees the carrier offset (keep_cfo), so these rows cannot show it to reject a forger"]
    # An active model that sees the carrier offset has no such figures, and must not bar every model that has.
    active_sees_offset = not any(name in active for name in OF_RETUNED)
    found = []
    for name in MEASURES:
        if not _is_rate(new.get(name)):
            found.append(f"{name} could not be measured")
        elif _is_rate(active.get(name)):
            loss = active[name] - new[name] if name in HIGHER_IS_BETTER else new[name] - active[name]
            if loss > _tolerance(active[name], genuine_bursts if name in OF_GENUINE else stranger_bursts):
                found.append(f"{name} is {new[name]:.1%}, against {active[name]:.1%} for {active_name}")
        elif not (active_sees_offset and name in OF_RETUNED):
            found.append(f"{name} could not be measured for {active_name}")
    if not found and not new["genuine_accepted"]:
        return ["it accepts no genuine burst, so its refusal of strangers shows nothing"]
    return found


def _is_rate(figure: object) -> bool:
    """False for NaN too, which would lose no comparison."""
    return isinstance(figure, Real) and 0 <= float(figure) <= 1


def _tolerance(rate: float, bursts: int) -> float:
    """One standard error: a gap of a few bursts either way, which a second recording would not repeat."""
    return max(LEAST_TOLERANCE, sqrt(rate * (1 - rate) / bursts) if bursts else 0)
