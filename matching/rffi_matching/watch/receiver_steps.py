"""Notice that a receiver has another oscillator: every device's offset steps at once, and by the same amount.

Weather moves each crystal by its own amount, and every receiver sees that alike.
"""

from dataclasses import dataclass, field
from statistics import median, quantiles
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Fingerprints

FEWEST_DEVICES, MOST_DEVICES, AGREEING = 3, 12, 0.8
# A temperature-compensated oscillator corrects itself in steps of about 0.1 ppm. A receiver whose habits are not yet
# known is allowed more, and one that wanders is allowed a multiple of its usual change.
LEAST_PPM, LEAST_UNFAMILIAR_PPM, USUAL_MULTIPLE = 0.12, 0.3, 4.0
FAMILIAR_HOURS, REMEMBERED_HOURS = 12, 48
# One pair of such oscillators in eight is closer than that. Two receivers' reports of a packet show a far smaller step,
# which counts if the fingerprints have stepped too: by this many times what chance gives, which seldom passes 1.5.
SLIGHT_PPM, FINGERPRINT_STEP = 0.01, 3.0


class Step(NamedTuple):
    """How one device's offset changed from one of its packets to a later one."""

    own_ppm: float
    apart_ppm: float | None  # less the change that another receiver saw in the same two packets


class Jump(NamedTuple):
    """A receiver's own step."""

    ppm: float
    slight: bool  # its oscillator could have done this, so ask `fingerprints_stepped`


def fingerprints_stepped(earlier: Fingerprints, later: Fingerprints) -> bool:
    """Each has a row for each device. Their values' steps add up, where chance would make them cancel."""
    steps = np.tanh((later.values - earlier.values) / np.hypot(earlier.errors, later.errors) / 2)  # no device dominates
    return bool(np.sum(steps.sum(0) ** 2) > FINGERPRINT_STEP * np.sum(steps**2))


@dataclass
class Steps:
    """One receiver's."""

    latest: dict[str, Step] = field(default_factory=dict)  # by device, oldest first
    usual_ppm: list[float] = field(default_factory=list)  # the size of the common step, once in each hour
    hour: int = 0

    def add(self, device_id: str, time_s: float, step: Step) -> Jump | None:
        """Return the receiver's own step, if it has just made one."""
        if (hour := int(time_s // 3600)) > self.hour and len(self.latest) >= FEWEST_DEVICES:
            usual = self._paired() or [one.own_ppm for one in self.latest.values()]
            self.hour, self.usual_ppm = hour, [*self.usual_ppm, round(abs(median(usual)), 4)][-REMEMBERED_HOURS:]
        self.latest.pop(device_id, None)
        self.latest[device_id] = step
        if len(self.latest) > MOST_DEVICES:
            del self.latest[next(iter(self.latest))]
        if len(self.latest) < FEWEST_DEVICES:
            return None
        own = [one.own_ppm for one in self.latest.values()]
        here, paired = median(own), self._paired()
        size, weather = median(paired or own), median(abs(one - here) for one in own)
        if abs(size) < (SLIGHT_PPM if paired else max(LEAST_PPM, weather)):
            return None
        # Without a second receiver, the devices' own changes are in every step, so they may agree less closely.
        near = [abs(one - size) < abs(size) / (4 if paired else 2) for one in paired or own]
        if sum(near) < AGREEING * len(near):
            return None
        moved_most = abs(size) >= weather and abs(here) >= abs(here - size)  # rather than the other receiver
        if moved_most and abs(size) >= self._least_ppm(len(near)):
            return Jump(size, slight=False)
        return Jump(size, slight=True) if paired and abs(size) >= self._unusual_ppm() else None

    def _paired(self) -> list[float]:
        paired = [one.apart_ppm for one in self.latest.values() if one.apart_ppm is not None]
        return paired if len(paired) >= max(FEWEST_DEVICES, len(self.latest) / 2) else []

    def _least_ppm(self, devices: int) -> float:
        if len(self.usual_ppm) < FAMILIAR_HOURS:
            return LEAST_UNFAMILIAR_PPM
        # A few crystals can move alike by chance.
        least = LEAST_PPM if self._paired() or devices >= MOST_DEVICES else LEAST_UNFAMILIAR_PPM
        return max(least, self._unusual_ppm())

    def _unusual_ppm(self) -> float:
        if len(self.usual_ppm) < FAMILIAR_HOURS:
            return LEAST_UNFAMILIAR_PPM
        return USUAL_MULTIPLE * quantiles(self.usual_ppm, n=5)[-1]
