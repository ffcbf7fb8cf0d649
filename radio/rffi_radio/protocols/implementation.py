"""The signal processing that a protocol provides, which its descriptor loads on first use."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.random import Generator

from rffi_radio.bursts import Aligned
from rffi_radio.dsp.arrays import Ints, Samples
from rffi_radio.protocols.receiver import Receiver
from rffi_radio.protocols.representations import Options, Representation
from rffi_radio.protocols.window import Window
from rffi_radio.settings import RadioSettings


class FrontEndCode(NamedTuple):
    """One version of a front end. Once released, its values never change: golden vectors in the tests pin them."""

    receiver: type[Receiver]  # finds bursts, and measures the `kernels` representation
    fitted: Callable[[Aligned, Samples], Samples]  # bursts and their kernels -> the waveforms that those describe
    papers: Mapping[str, Representation]  # the other representations, by name
    own: str = "kernels"  # the receiver's own representation; that of a `FrameReceiver` is `frame`

    def fit(self, representation: str, aligned: Aligned, kernels: Samples, options: Options) -> Samples:
        """Return [burst, time]: the representation's own fit, or else that of the kernels, which the matcher gets."""
        own = self.papers[representation].fitted if representation in self.papers else None
        return own(aligned, options) if own else self.fitted(aligned, kernels)


class Alternative(NamedTuple):
    """Settings to try on a capture that does not fit its own, and what to tell the user if they work."""

    advice: str
    changes: Mapping[str, object]


def rate_flag(rate_hz: float) -> str:
    return f"--sample-rate {rate_hz / 1e6:g}M"


@dataclass(frozen=True)
class Implementation:
    front_ends: Mapping[int, FrontEndCode]  # by `FrontEndSpec.version`
    # (window, start in samples, carrier offset in Hz) -> the burst's frames that pass their check, without it
    decode: Callable[[Window, float, float], Iterable[bytes]]
    # The same -> the sample at which its frame ends, with no fit made. Both raise NotYet.
    frame_stop: Callable[[Window, float, float], float]
    fitted_chips: Callable[[RadioSettings], int]  # the most of a burst that is fitted, in units of 1 / bandwidth
    sender: Callable[[bytes], str | None]  # a frame's sender address
    modulate: Callable[[Ints, RadioSettings], Samples]  # a row of `Aligned.symbols` -> its ideal waveform
    # Changes to a fleet's settings that between them reach every family of settings, to fit how those compare.
    draw_setting_families: Callable[[RadioSettings, Generator], list[dict[str, Any]]]

    # For the diagnosis of a capture with no usable burst:
    mirrored_cause: str = "I and Q are swapped"
    alternatives: Callable[[Samples, RadioSettings], Iterable[Alternative]] = lambda samples, settings: ()
    # (samples, sample rate in Hz) -> advice, if they hold a kind of this protocol that has no fingerprint
    unsupported: Callable[[Samples, float], str | None] = lambda samples, rate_hz: None
