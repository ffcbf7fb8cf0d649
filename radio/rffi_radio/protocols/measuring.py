"""Run a receiver over samples, one burst at a time."""

from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rffi_radio.bursts import LOST_SAMPLES, MOST_CLIPPED, Burst
from rffi_radio.dsp.arrays import Samples, compiled
from rffi_radio.dsp.levels import clipped_share
from rffi_radio.protocols.fits import FrameFit, pack
from rffi_radio.protocols.receiver import Found, FrameReceiver, Receiver
from rffi_radio.samples import SPOILED


class Measured(NamedTuple):
    burst: Burst
    values: NDArray[Any]  # the kernels, or the preamble's packed fit
    samples: Samples  # of the packet that holds it, as far as the next burst's start
    baseband: Samples  # of that whole packet
    found: Found


@compiled
def any_spoiled(samples: Samples) -> bool:
    values, count = samples.view(np.float32), 0
    for n in range(len(values)):
        count += values[n] == SPOILED
    return count > 0


def kernels_of(receiver: Receiver, baseband: Samples, found: Found) -> tuple[NDArray[Any], float]:
    """Return them, and the SNR in dB."""
    kernels = np.empty(receiver.feature_length, np.complex64)
    return kernels, receiver.measure(baseband, found, kernels)


def _preamble_fit(receiver: Receiver, baseband: Samples, found: Found) -> tuple[NDArray[Any], float]:
    fit, snr_db = cast(FrameReceiver, receiver).fit_preamble(baseband, found)
    return pack(fit), snr_db


def measure_preambles(
    receiver: Receiver, samples: Samples, packet_samples: int | None, *, fitted: bool
) -> Iterator[Measured]:
    """Yield every burst, or the first of each packet. fitted: the receiver is a `FrameReceiver`."""
    samples = np.ascontiguousarray(samples, np.complex64).view()
    samples.flags.writeable = False  # as a request's body is, so each kernel is compiled for one type only
    measure, length = _preamble_fit if fitted else kernels_of, packet_samples or max(1, len(samples))
    for origin in range(0, len(samples), length):
        packet = samples[origin : origin + length]
        baseband = receiver.baseband(packet)
        # A packet's second burst is not measured, but the first one's frame stops there.
        founds = list(islice(receiver.find(baseband), packet_samples and 1 + fitted))
        measured = []
        for found in founds[:1] if packet_samples else founds:
            (values, snr_db), start = measure(receiver, baseband, found), round(found.start)
            heard = packet[max(0, start) : start + int(found.measured)]
            burst = Burst(
                start_sample=origin + found.start,
                cfo_hz=found.cfo_hz,
                snr_db=snr_db,
                clipped=clipped_share(heard),
                first_sample=origin + max(0, start - receiver.lead_samples),
                stop_sample=origin + min(len(packet), start + found.needed),
            )
            if not burst.fault:
                burst = burst._replace(damaged=LOST_SAMPLES if any_spoiled(heard) else receiver.damage(baseband, found))
            measured.append(Measured(burst, values, packet, baseband, found))
        stops = [found.start for found in founds[1:]]
        for index, one in enumerate(measured[1:]):
            if one.burst.damaged:  # it may have lost its start, and so be heard only from later on
                stops[index] += one.found.measured / 2
        for one, stop in zip(measured, [*stops, len(packet)], strict=False):
            yield one._replace(samples=packet[: ceil(stop)])


def fit_frame(receiver: Receiver, one: Measured) -> FrameFit:
    """Decode and fit what follows the preamble. A clipped or spoiled frame may give its address, but no fit."""
    frame = cast(FrameReceiver, receiver).fit_frame(one.baseband, one.found, one.samples)
    heard = one.samples[int(one.found.start + one.found.measured) : frame.stop]
    if frame.fit and (clipped_share(heard) > MOST_CLIPPED or any_spoiled(heard)):
        return frame._replace(fit=None)
    return frame
