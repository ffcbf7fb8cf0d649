"""What a front end reports about the bursts that it found."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from rffi_radio.dsp.arrays import Floats, Ints, Samples
from rffi_radio.settings import RadioSettings

LOWEST_SNR_DB = -5.0
MOST_CLIPPED = 0.02

Fault = Literal["clipped", "low_snr", "damaged", "unsupported_frame"]
# What happened to a burst on its way to the samples. The last three come of reading them with the wrong settings.
Damage = Literal[
    "lost_samples", "gain_step", "missing_start", "collision", "wrong_sample_rate", "swapped_iq", "poor_fit"
]
DAMAGES: tuple[Damage | None, ...] = (None, *get_args(Damage))
MISREAD = frozenset(DAMAGES[-3:])
# Their places there, for compiled code.
LOST_SAMPLES, GAIN_STEP, MISSING_START, COLLISION, WRONG_SAMPLE_RATE, SWAPPED_IQ, POOR_FIT = range(1, len(DAMAGES))


class Burst(NamedTuple):
    """Where one burst is, and how well it was received. Positions count samples."""

    start_sample: float  # of the preamble or header; negative when its first samples are missing
    cfo_hz: float  # positive when the sender is above the channel's frequency
    snr_db: float  # within the signal's bandwidth
    clipped: float  # the share of I and Q values at the converter's limit
    # These two bound the samples to keep, so that the burst can be found and measured again.
    first_sample: float
    stop_sample: float
    unsupported: float = 0.0  # 1 for a kind of frame whose fingerprint cannot be compared
    damaged: float = 0.0  # its place in DAMAGES
    maybe_wide: float = 0.0  # 1 for a frame that may be one copy of several, sent side by side

    @property
    def damage(self) -> Damage | None:
        return DAMAGES[int(self.damaged)]

    @property
    def fault(self) -> Fault | None:
        """Why the burst is unfit to be fingerprinted, if it is."""
        if self.clipped > MOST_CLIPPED:
            return "clipped"
        if not self.snr_db >= LOWEST_SNR_DB:
            return "low_snr"
        if self.damaged:
            return "damaged"
        return "unsupported_frame" if self.unsupported else None


_COLUMN = {name: column for column, name in enumerate(Burst._fields)}
_POSITIONS = [_COLUMN[name] for name in ("start_sample", "first_sample", "stop_sample")]


@dataclass(slots=True)
class Bursts:
    """Many bursts, as arrays. Read one field of them all by its name, or each burst from `records`."""

    table: Floats  # [burst, field of Burst], float64
    features: Floats  # [burst, 2, position]: the network's input; from version 2, the preamble's packed fit
    measurements: Floats  # [burst, measurement]
    errors: Floats  # [burst, measurement]: each one's standard error from noise
    frames: Floats  # [burst, 2, position]: the packed fit of what follows the preamble; zeros where there is none
    framed: NDArray[np.bool_]  # [burst]: whether there is one

    @classmethod
    def of(
        cls, records: Sequence[Burst], features: Floats, measurements: Floats, errors: Floats, frame_length: int
    ) -> Self:
        """Bursts that have no frame fits yet."""
        values = np.fromiter(chain.from_iterable(records), np.float64)  # much faster than np.array on named tuples
        frames, framed = np.zeros((len(records), 2, frame_length), np.float32), np.zeros(len(records), bool)
        return cls(values.reshape(-1, len(_COLUMN)), features, measurements, errors, frames, framed)

    def __len__(self) -> int:
        return len(self.table)

    def records(self) -> list[Burst]:
        return list(map(Burst._make, self.table.tolist()))

    @property
    def start_sample(self) -> Floats:
        return self.table[:, _COLUMN["start_sample"]]

    @property
    def cfo_hz(self) -> Floats:
        return self.table[:, _COLUMN["cfo_hz"]]

    @property
    def snr_db(self) -> Floats:
        return self.table[:, _COLUMN["snr_db"]]

    @property
    def clipped(self) -> Floats:
        return self.table[:, _COLUMN["clipped"]]

    @property
    def first_sample(self) -> Floats:
        return self.table[:, _COLUMN["first_sample"]]

    @property
    def stop_sample(self) -> Floats:
        return self.table[:, _COLUMN["stop_sample"]]

    @property
    def unsupported(self) -> Floats:
        return self.table[:, _COLUMN["unsupported"]]

    @property
    def damaged(self) -> Floats:
        return self.table[:, _COLUMN["damaged"]]

    @property
    def maybe_wide(self) -> Floats:
        return self.table[:, _COLUMN["maybe_wide"]]

    def shift(self, samples: int) -> None:
        """Move every position later, in place."""
        self.table[:, _POSITIONS] += samples

    def usable(self) -> NDArray[np.bool_]:
        """Which bursts are fit to be fingerprinted."""
        return np.array([not burst.fault for burst in self.records()], bool)

    def arrays(self) -> tuple[NDArray[Any], ...]:
        """The fields, in order."""
        return self.table, self.features, self.measurements, self.errors, self.frames, self.framed

    def take(self, which: Ints | NDArray[np.bool_] | slice) -> Self:
        return type(self)(*(array[which] for array in self.arrays()))

    @staticmethod
    def join(parts: Sequence["Bursts"]) -> "Bursts":
        """Concatenate one or more."""
        if len(parts) == 1:
            return parts[0]
        return Bursts(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))


@dataclass(slots=True)
class Aligned:
    """Bursts with timing, carrier offset and receiver DC removed, at unit power."""

    waveforms: Samples  # [burst, time]. Wi-Fi: 320 samples at 20 MS/s. LoRa: 8 symbols at 2 samples per chip
    symbols: Ints  # [burst, 8]: the LoRa symbols' values; zeros for a preamble
    cfo_hz: Floats
    snr_db: Floats
    settings: RadioSettings
