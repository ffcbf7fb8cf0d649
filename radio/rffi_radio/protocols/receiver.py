"""What a protocol must provide. Everything above this interface is the same for every protocol."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Protocol

from rffi_radio.dsp.arrays import Ints, Samples
from rffi_radio.protocols.fits import Fit, FrameFit, Layout
from rffi_radio.settings import RadioSettings


class Found(NamedTuple):
    start: float  # samples
    cfo_hz: float
    measured: float  # samples from the start that are measured
    needed: int  # samples from the start that it takes to find the burst again; they hold no payload
    timing: Any  # the receiver's own


class Receiver(Protocol):
    """Finds and measures one protocol's bursts under one set of settings."""

    feature_length: ClassVar[int]  # complex values per burst
    measured_length: ClassVar[int]  # of which this many, from the first, also go straight to the matcher

    setting: str  # "FAMILY at BANDWIDTH"; bursts can be compared only where this is the same
    lead_samples: int  # kept before a burst's start
    reach_samples: int  # the most that `needed` can be
    block_samples: int  # a stream is searched this much at a time
    short_samples: int  # and this much takes about a millisecond

    def __init__(self, settings: RadioSettings) -> None: ...

    @staticmethod
    def examples() -> Iterable[tuple[Samples, RadioSettings]]:
        """Ideal bursts, at least one for each family of settings. Between them they reach every compiled kernel."""

    def baseband(self, samples: Samples) -> Samples:
        """Return the samples in the form that the other methods take."""

    def find(self, baseband: Samples) -> Iterable[Found]:
        """Every burst, in order."""

    def measure(self, baseband: Samples, burst: Found, features: Samples) -> float:
        """Fill in `features`, and return the SNR in dB."""

    def damage(self, baseband: Samples, burst: Found) -> int:
        """Return what spoiled the preamble or header, as a place in `DAMAGES`; 0 if nothing did."""

    def align(self, baseband: Samples, burst: Found) -> tuple[Samples, Ints]:
        """Return a row of `Aligned.waveforms` and of `Aligned.symbols`."""


class FrameReceiver(Receiver, Protocol):
    """A receiver that also fits what follows the preamble, and gives every value an error."""

    layout: ClassVar[Layout]  # of a preamble's fit
    frame_layout: ClassVar[Layout]

    def fit_preamble(self, baseband: Samples, burst: Found) -> tuple[Fit, float]:
        """Return the fit of the preamble or header, and its SNR in dB."""

    def fit_frame(self, baseband: Samples, burst: Found, samples: Samples) -> FrameFit:
        """Decode and fit the rest. samples: those that `baseband` was made from, as far as the frame may be read."""
