"""Damage to a Wi-Fi frame that its fit cannot leave out."""

from collections.abc import Iterable

import numpy as np

from rffi_radio.bursts import GAIN_STEP
from rffi_radio.dsp.arrays import Samples, compiled
from rffi_radio.dsp.steps import sharpest_step
from rffi_radio.protocols.wifi.damage import LEAST_STEP
from rffi_radio.protocols.wifi.tracking import Tracked


def frame_damage(parts: Iterable[Tracked], noise: float) -> int:
    """Whether the level steps among the symbols that were fitted, which the fit would take for the amplifier's droop.

    Anything else spoils symbols, which the fit leaves out. noise: on one tone.
    """
    return GAIN_STEP if any(_level_steps(part.gains, noise) for part in parts) else 0


@compiled
def _level_steps(gains: Samples, noise: float) -> bool:
    levels, least = np.abs(gains).astype(np.float64), np.full(len(gains), 1.5 * LEAST_STEP)
    return sharpest_step(levels / levels.mean(), np.ones(len(gains)), noise / 52 / 1.5, least, least, 1, 16)[0] >= 0
