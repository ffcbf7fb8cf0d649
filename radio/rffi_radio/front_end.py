"""Samples to bursts and their features: the same code for training, evaluation and the service."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rffi_radio.bursts import Aligned, Bursts
from rffi_radio.checks.errors import RadioError
from rffi_radio.dsp.arrays import Complexes, Floats, Samples
from rffi_radio.front_end_spec import FrontEndSpec as FrontEndSpec
from rffi_radio.front_end_spec import front_end_code
from rffi_radio.protocols.fits import Layout, pack
from rffi_radio.protocols.measuring import Measured, fit_frame, kernels_of, measure_preambles
from rffi_radio.protocols.receiver import Receiver
from rffi_radio.protocols.stored_frames import read_frame, write_frame
from rffi_radio.samples import decode
from rffi_radio.settings import RadioSettings


class Fit(NamedTuple):
    """One aligned burst, and the waveform that the front end's fit makes of it."""

    received: Samples
    fitted: Samples


class Restored(NamedTuple):
    bursts: Bursts  # one for each excerpt that was found
    found: NDArray[np.bool_]  # [excerpt]


class Reading(NamedTuple):
    bursts: Bursts
    addresses: list[str | None]  # each one's sender, where its frame passed its check; version 1 reads no frames
    stops: list[int]  # with those: the sample of its packet after the last that was read of each frame


@lru_cache(maxsize=256)
def receiver_for(settings: RadioSettings, version: int = 1) -> Receiver:
    return front_end_code(settings.protocol, version).receiver(settings)


def check_packets(sample_count: int, settings: RadioSettings) -> None:
    if settings.packet_samples and sample_count % settings.packet_samples:
        raise RadioError(
            "packet_samples", f"{sample_count} samples is not a whole number of packets of {settings.packet_samples}"
        )


def _planar(values: Complexes) -> Floats:
    """[burst, position] complex to [burst, real and imaginary, position]."""
    pairs = np.ascontiguousarray(values, np.complex64).view(np.float32).reshape(*values.shape, 2)
    return np.ascontiguousarray(pairs.transpose(0, 2, 1))


class FrontEnd:
    def __init__(self, spec: FrontEndSpec) -> None:
        self.spec, self._code = spec, spec.code
        self._paper, receiver = self._code.papers.get(spec.representation), self._code.receiver
        self.layout: Layout | None = getattr(receiver, "layout", None)
        self.frame_layout: Layout | None = getattr(receiver, "frame_layout", None)
        self.frame_length = self.frame_layout.length if self.frame_layout else 0
        if self.layout:
            self.measurement_count, self.feature_length = 2 * self.layout.values, self.layout.length
        else:
            self.measurement_count = 2 * receiver.measured_length
            self.feature_length = self._paper.length(spec) if self._paper else receiver.feature_length

    def receiver(self, settings: RadioSettings) -> Receiver:
        if settings.protocol != self.spec.protocol:
            raise RadioError("protocol", f"this front end is for {self.spec.protocol}, not {settings.protocol}")
        return receiver_for(settings, self.spec.version)

    def analyse(self, samples: Samples, settings: RadioSettings) -> Bursts:
        """Find and measure every burst in [time] samples, in order, with as much of its frame as is there."""
        return self.read(samples, settings).bursts

    def read(self, samples: Samples, settings: RadioSettings, *, only_first: bool = False) -> Reading:
        """As `analyse`, with the addresses that decoding the frames gave."""
        measured = list(self._measure(samples, settings, only_first=only_first))
        bursts, addresses, stops = self._bursts(measured, settings), [], []
        if self.layout:
            receiver = self.receiver(settings)
            for index, one in enumerate(measured):
                frame = fit_frame(receiver, one)
                addresses.append(frame.address)
                stops.append(frame.stop)
                if frame.fit and frame.damaged and not one.burst.damaged:
                    bursts.damaged[index] = frame.damaged
                if frame.unsupported:
                    bursts.unsupported[index] = 1
                elif frame.fit:
                    bursts.frames[index], bursts.framed[index] = pack(frame.fit), True
                    bursts.maybe_wide[index] = frame.maybe_wide
        return Reading(bursts, addresses, stops)

    def stored_frames(self, bursts: Bursts) -> list[bytes | None]:
        """Return what to keep of each burst's frame: its fit, and none of its samples or bytes."""
        pairs = zip(bursts.frames, bursts.framed, strict=True)
        return [write_frame(self.spec.version, packed) if framed else None for packed, framed in pairs]

    def restore(
        self, excerpts: Sequence[bytes], stored_frames: Sequence[bytes | None], settings: RadioSettings
    ) -> Restored:
        """Measure stored preambles again, and attach those of their stored frame fits that this version can read.

        Positions count from the start of each excerpt. Whatever follows the preamble in one is not read.
        """
        firsts = [
            next(self._measure(decode(data, settings.datatype), settings, only_first=True), None) for data in excerpts
        ]
        bursts = self._bursts([one for one in firsts if one], settings)
        kept = [stored for stored, one in zip(stored_frames, firsts, strict=True) if one]
        for index, stored in enumerate(kept):
            if (packed := read_frame(stored, self.spec.version, self.frame_length)) is not None:
                bursts.frames[index], bursts.framed[index] = packed, True
        return Restored(bursts, np.array([one is not None for one in firsts], bool))

    def examples(self) -> Iterable[tuple[Samples, RadioSettings]]:
        return self._code.receiver.examples()

    def nothing(self) -> Bursts:
        """No bursts, with this front end's array sizes."""
        features, values = (
            np.zeros((0, 2, self.feature_length), np.float32),
            np.zeros((0, self.measurement_count), np.float32),
        )
        return Bursts.of([], features, values, values, self.frame_length)

    def _bursts(self, measured: list[Measured], settings: RadioSettings) -> Bursts:
        if not measured:
            return self.nothing()
        records, values = [one.burst for one in measured], np.array([one.values for one in measured])
        if self.layout:
            return Bursts.of(records, values, *self.layout.measurements(values), self.frame_length)
        features = self.represent(self._aligned(measured, settings)) if self._paper else _planar(values)
        errors = np.array([[10 ** (-burst.snr_db / 20)] for burst in records], np.float32)
        count = self.measurement_count
        return Bursts.of(records, features, values.view(np.float32)[:, :count], errors.repeat(count, axis=1), 0)

    def align(self, samples: Samples, settings: RadioSettings) -> Aligned:
        """Return the waveforms of the bursts that `analyse` finds."""
        return self._aligned(list(self._measure(samples, settings)), settings)

    def fits(self, samples: Samples, settings: RadioSettings) -> list[Fit]:
        """Return each burst that `analyse` finds, beside the waveform that its features describe."""
        if not (measured := list(self._measure(samples, settings))):
            return []
        aligned, kernels = (
            self._aligned(measured, settings),
            np.array([kernels_of(self.receiver(settings), one.baseband, one.found)[0] for one in measured]),
        )
        return list(map(Fit, aligned.waveforms, self._code.fit(self.spec.representation, aligned, kernels, self.spec)))

    def represent(self, aligned: Aligned) -> Floats:
        """Return the features of one of the papers' representations."""
        if not self._paper:
            raise RadioError("representation", f"`{self.spec.representation}` is measured from raw samples only")
        return _planar(self._paper.values(aligned, self.spec)) if len(aligned.cfo_hz) else self.nothing().features

    def _measure(self, samples: Samples, settings: RadioSettings, *, only_first: bool = False) -> Iterator[Measured]:
        receiver, packet = self.receiver(settings), len(samples) if only_first else settings.packet_samples
        if not only_first:
            check_packets(len(samples), settings)
        return measure_preambles(receiver, samples, packet, fitted=self.layout is not None)

    def _aligned(self, measured: list[Measured], settings: RadioSettings) -> Aligned:
        rows = [self.receiver(settings).align(one.baseband, one.found) for one in measured]
        return Aligned(
            waveforms=np.array([waveform for waveform, _ in rows]),
            symbols=np.array([symbols for _, symbols in rows]),
            cfo_hz=np.array([one.burst.cfo_hz for one in measured]),
            snr_db=np.array([one.burst.snr_db for one in measured]),
            settings=settings,
        )
