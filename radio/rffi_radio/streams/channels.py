"""Cutting the bursts out of a stream, on one channel or on many, at one spreading factor or at several."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from math import ceil, floor
from typing import NamedTuple, Self

import numpy as np

from rffi_radio.dsp.resampling import interpolate, low_pass
from rffi_radio.dsp.rotation import rotate
from rffi_radio.front_end import FrontEnd, FrontEndSpec
from rffi_radio.samples import bytes_per_sample, decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.claims import Claim
from rffi_radio.streams.scanning import Piece, Scanner
from rffi_radio.streams.slips import can_slip, find_slip

BLOCK_SAMPLES = 1 << 16  # small enough to stay in the processor's cache while every channel reads it
FILTER_CHIPS = 2  # half the filter's length: what would fold back onto the channel is 60 dB down
SLIP_CHECK_S = 1.0  # how often a stream of many channels is tried for a lost byte
MOST_CUT_BYTES = 16 << 20  # holds all that is fitted at SF12 and 2 MS/s of 8 bits; a longer frame is cut short


class Cut(NamedTuple):
    """One frame in the samples as they were received, so that clipping and fine detail can still be judged.

    It holds the payload, so it may be sent but never stored.
    """

    settings: RadioSettings
    first_sample: int
    start_sample: float
    data: bytes
    preamble_bytes: int  # as much of `data` as it takes to find the burst again
    address: Claim = None  # the sender's, if that was asked for and could be read

    def later(self, samples: int) -> Self:
        return self._replace(first_sample=self.first_sample + samples, start_sample=self.start_sample + samples)

    def shortened(self, size_bytes: int) -> Self:
        """With no more of the frame than fits in that size, but all of the preamble."""
        size_bytes -= size_bytes % bytes_per_sample(self.settings.datatype)
        return self._replace(data=self.data[: max(size_bytes, self.preamble_bytes)])


def cut_bursts(chunks: Iterable[bytes], targets: Sequence[RadioSettings], claims: bool = False) -> Iterator[list[Cut]]:
    """Yield the bursts that each chunk completes, and last those at the stream's end.

    `targets` differ only in channel and spreading factor. The bursts do not depend on how the bytes are split.
    """
    cutter = _OneTarget(targets[0], claims) if len(targets) == 1 else _ManyTargets(targets, claims)
    width, split_sample = bytes_per_sample(targets[0].datatype), b""
    for chunk in chunks:
        data = split_sample + chunk
        whole = len(data) - len(data) % width
        split_sample = data[whole:]
        yield list(cutter.feed(data[:whole]))
    yield list(cutter.finish())


class _OneTarget:
    def __init__(self, settings: RadioSettings, claims: bool) -> None:
        self._settings, self._scanner = settings, Scanner(settings, claims=claims, cutting=True)

    def feed(self, data: bytes) -> Iterator[Cut]:
        return self._cuts(self._scanner.feed(data))

    def finish(self) -> Iterator[Cut]:
        return self._cuts(self._scanner.finish())

    def _cuts(self, pieces: Iterator[Piece]) -> Iterator[Cut]:
        packet = self._settings.packet_samples
        for piece in pieces:
            for burst, stop, address in zip_longest(piece.bursts.records(), piece.frame_stops, piece.claims):
                first = int(burst.first_sample)
                if packet:  # already cut, and best kept as it is
                    first -= first % packet
                    stop = first + packet
                preamble_bytes = (int(burst.stop_sample) - first) * piece.sample_bytes
                cut = Cut(
                    self._settings, first, burst.start_sample, piece.between(first, stop), preamble_bytes, address
                )
                yield cut.shortened(MOST_CUT_BYTES)


class _ManyTargets:
    """Each channel is filtered down once, and searched there at every spreading factor.

    It keeps two samples per chip, which leaves room for a cheap receiver's offset.
    """

    def __init__(self, targets: Sequence[RadioSettings], claims: bool) -> None:
        first = targets[0]
        self._datatype, self._width = first.datatype, bytes_per_sample(first.datatype)
        rate_hz, per_chip = (
            min(first.sample_rate, 2 * first.signal_bandwidth_hz),
            first.sample_rate / first.signal_bandwidth_hz,
        )
        self._targets, self._step = targets, first.sample_rate / rate_hz
        self._taps = low_pass(0.5 / self._step, FILTER_CHIPS * per_chip)
        self._margin = ceil(FILTER_CHIPS * per_chip) + 4
        self._block = ceil(BLOCK_SAMPLES / self._step)
        self._channels: dict[float, list[tuple[RadioSettings, Scanner]]] = defaultdict(list)
        for target in targets:
            narrow = target.but(sample_rate=rate_hz, datatype="cf32_le", channel_frequency=None)
            scanner = Scanner(narrow, claims=claims, cutting=True)
            self._channels[target.tuning_offset_hz / target.sample_rate].append((target, scanner))
        self._scanners = [pair for channel in self._channels.values() for pair in channel]
        self._held, self._held_from, self._next = bytearray(), 0, 0
        self._checked_to = 0

    @property
    def _received(self) -> int:
        return self._held_from + len(self._held) // self._width

    def feed(self, data: bytes) -> Iterator[Cut]:
        self._held += data
        while (self._next + self._block) * self._step + self._margin <= self._received:
            yield from self._advance(self._block)
            self._restore_byte()
        needed = min(scanner.pending_from for _, scanner in self._scanners) * self._step - self._margin
        spent = max(0, floor(min(needed, self._checked_to)) - self._held_from)
        del self._held[: spent * self._width]
        self._held_from += spent

    def finish(self) -> Iterator[Cut]:
        if (rest := ceil(self._received / self._step) - self._next) > 0:
            yield from self._advance(rest)
        for target, scanner in self._scanners:
            yield from self._cuts(target, scanner.finish())

    def _restore_byte(self) -> None:
        """Put back a byte that was lost in the last second, from here on: what was searched meanwhile is lost."""
        searched, first = floor(self._next * self._step), self._targets[0]
        if not can_slip(first):
            self._checked_to = searched
        elif searched - self._checked_to >= SLIP_CHECK_S * first.sample_rate:
            data, self._checked_to = self._raw(self._checked_to, searched), searched
            if find_slip(data, self._targets, 0, len(data)) is not None:
                self._held.insert(2 * (searched - self._held_from), data[-1])

    def _is_nearest(self, cut: Cut) -> bool:
        """Whether no other channel that is watched lies nearer to a burst. Only the whole band shows where it is."""
        samples, own_hz = decode(cut.data[: cut.preamble_bytes], self._datatype), cut.settings.tuning_offset_hz
        found = FrontEnd(FrontEndSpec(protocol=cut.settings.protocol)).analyse(samples, cut.settings)
        return any(
            all(abs(own_hz + cfo_hz - other.tuning_offset_hz) > abs(cfo_hz) - 1 for other in self._targets)
            for cfo_hz in found.cfo_hz
        )

    def _raw(self, first: int, stop: int) -> bytes:
        return bytes(
            self._held[
                (first - self._held_from) * self._width : (min(stop, self._received) - self._held_from) * self._width
            ]
        )

    def _advance(self, count: int) -> Iterator[Cut]:
        position = self._next * self._step
        first = max(0, floor(position) - self._margin)
        samples = decode(
            self._raw(first, ceil(position + count * self._step) + self._margin), self._datatype, part=True
        )
        self._next += count
        for offset, watchers in self._channels.items():
            narrow = interpolate(rotate(samples, -offset), self._taps, position - first, self._step, count)
            narrow *= np.exp(-2j * np.pi * (offset * first % 1))  # `rotate` starts each block at phase 0
            data = narrow.tobytes()
            for target, scanner in watchers:
                yield from self._cuts(target, scanner.feed(data))

    def _cuts(self, target: RadioSettings, pieces: Iterator[Piece]) -> Iterator[Cut]:
        for piece in pieces:
            for burst, stop, address in zip_longest(piece.bursts.records(), piece.frame_stops, piece.claims):
                first = floor(burst.first_sample * self._step)
                preamble, frame = (round((end - burst.first_sample) * self._step) for end in (burst.stop_sample, stop))
                data = self._raw(first, first + frame)
                cut = Cut(target, first, burst.start_sample * self._step, data, preamble * self._width, address)
                if abs(burst.cfo_hz) < target.signal_bandwidth_hz / 4 or self._is_nearest(cut):
                    yield cut.shortened(MOST_CUT_BYTES)
