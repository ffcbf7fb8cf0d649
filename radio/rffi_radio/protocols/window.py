"""The part of a stream from which one frame may be read."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Samples
from rffi_radio.dsp.levels import centre
from rffi_radio.dsp.resampling import cut
from rffi_radio.samples import Buffer, bytes_per_sample, decode
from rffi_radio.settings import RadioSettings


class NotYet(Exception):
    """The frame runs past what has arrived: read it again once the stream reaches `stop`."""

    def __init__(self, stop: int) -> None:
        self.stop = stop


class Window(NamedTuple):
    """Positions count samples from the start of the stream."""

    settings: RadioSettings
    data: Buffer
    first: int  # where `data` starts
    ended: bool = True  # no more will come
    limit: float = float("inf")  # a frame that runs past this was cut short

    def reaches(self, stop: float) -> bool:
        """Whether a frame that ends at `stop` can be whole. Raises NotYet."""
        if stop > self.limit:
            return False
        self.wait_for(int(stop))
        return True

    def samples(self, first: int, count: int) -> Samples:
        """Return them less their mean and at unit power, with zeros outside the stream. Raises NotYet."""
        held = self.wait_for(first + count)
        low, high, width = max(first, self.first), min(first + count, held), bytes_per_sample(self.settings.datatype)
        if low >= high:
            return np.zeros(count, np.complex64)
        data = bytes(self.data[(low - self.first) * width : (high - self.first) * width])
        samples = decode(data, self.settings.datatype, part=True)
        samples.flags.writeable = False  # the one type for which the kernel is compiled
        return centre(samples) if high - low == count else cut(centre(samples), first - low, count)

    def wait_for(self, stop: int) -> int:
        """Return the sample after the last one held, which is before `stop` only at the end. Raises NotYet."""
        held = self.first + len(self.data) // bytes_per_sample(self.settings.datatype)
        if stop > held and not self.ended:
            raise NotYet(stop)
        return held
