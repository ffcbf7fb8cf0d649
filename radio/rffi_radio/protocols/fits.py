"""What a front end measures on one part of a burst: its preamble, or the rest of its frame."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Floats, Samples, compiled


class Fit(NamedTuple):
    values: Samples  # [value] complex64: the fitted coefficients, which the scorer and the network both read
    errors: Floats  # [value] float32: each one's standard error from noise; large where the burst cannot show it
    residual: Samples  # [position] complex64: what the fit leaves, which only the network reads
    conditions: Floats  # [condition] float32, of order 1: SNR, fades, length, how near the receiver's DC lies


class FrameFit(NamedTuple):
    fit: Fit | None  # None where too little follows the preamble, or it cannot be trusted
    address: str | None  # the sender's, if the frame passed its check
    stop: int  # the sample after the last one used
    unsupported: bool  # a kind of frame whose fingerprint cannot be compared, even by its preamble
    damaged: int = 0  # a place in `DAMAGES`, if the fitted symbols were spoiled in a way that the fit cannot leave out
    maybe_wide: bool = False  # nothing in it rules out copies on the neighbouring channels


class WhenWide(NamedTuple):
    """What becomes of one value when its frame is one copy of several, sent side by side."""

    value: int  # its place in the `Fit`
    factor: float = 1.0
    spread: float = 0.0  # give or take this multiple of its usual size


class Layout(NamedTuple):
    """The counts in one kind of `Fit`, which is packed as float32 [2, length]:

    row 0:  real parts of the values,       of the residual;  the errors
    row 1:  imaginary parts of the values,  of the residual;  the conditions, then zeros
    """

    values: int
    residual: int
    conditions: int
    when_wide: tuple[WhenWide, ...] = ()  # for the values of which that is known

    @property
    def length(self) -> int:
        return 2 * self.values + self.residual

    def measurements(self, packed: Floats) -> tuple[Floats, Floats]:
        """Return the values and their errors, each [burst, 2 * values]: all real parts, then all imaginary parts."""
        values, errors = packed[:, :, : self.values], packed[:, :1, self.values + self.residual :].repeat(2, axis=1)
        return values.reshape(-1, 2 * self.values), errors.reshape(-1, 2 * self.values)


@compiled
def _pack(values: Samples, errors: Floats, residual: Samples, conditions: Floats) -> Floats:
    count, first_error = len(values), len(values) + len(residual)
    out = np.zeros((2, first_error + count), np.float32)
    for n in range(count):
        out[0, n], out[1, n], out[0, first_error + n] = values[n].real, values[n].imag, errors[n]
    for n in range(len(residual)):
        out[0, count + n], out[1, count + n] = residual[n].real, residual[n].imag
    for n in range(len(conditions)):
        out[1, first_error + n] = conditions[n]
    return out


def pack(fit: Fit) -> Floats:
    """Return [2, length], as `Layout` describes."""
    return _pack(*fit)
