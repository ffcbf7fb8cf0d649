"""Find bursts in a stream of bytes, a block at a time, in bounded memory.

Blocks lie at fixed places in the stream, so the result does not depend on how the bytes arrive.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from rffi_radio.bursts import Bursts
from rffi_radio.front_end import FrontEnd, FrontEndSpec, Reading, check_packets
from rffi_radio.protocols.window import NotYet, Window
from rffi_radio.samples import Buffer, bytes_per_sample, count_samples, decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.claims import Claim, read_claims
from rffi_radio.streams.extents import frame_stops
from rffi_radio.streams.slips import can_slip, find_slip


class Excerpt(NamedTuple):
    """Part of one burst as it was received, with its lead-in."""

    first_sample: int
    data: bytes


@dataclass(slots=True)
class Piece:
    """The bursts of one block. Their positions count from the start of the stream."""

    bursts: Bursts
    data: bytes
    first_sample: int
    sample_bytes: int
    claims: list[Claim] = field(default_factory=list)  # if asked for: each burst's sender address
    frame_stops: list[int] = field(default_factory=list)  # if asked for: the sample after each burst's frame
    last_is_whole: bool = False  # its frame passed its check, and ended within the block

    def excerpts(self) -> list[Excerpt]:
        """What may be stored: each preamble or header, and nothing of the frame that follows it."""
        firsts, stops = self.bursts.first_sample.astype(int).tolist(), self.bursts.stop_sample.astype(int).tolist()
        return [Excerpt(first, self.between(first, stop)) for first, stop in zip(firsts, stops, strict=True)]

    def between(self, first_sample: int, stop_sample: int) -> bytes:
        width, origin = self.sample_bytes, self.first_sample
        return self.data[(first_sample - origin) * width : (stop_sample - origin) * width]


class Scanner:
    """A piece waits for the end of its last frame, if the front end fits frames or either option is set.

    claims: also give each burst's sender address. That changes no burst.
    cutting: also give where each frame stops, as far as a fit would use it, and the data up to there.
    """

    def __init__(
        self, settings: RadioSettings, front_end: FrontEnd | None = None, *, claims: bool = False, cutting: bool = False
    ) -> None:
        self._settings, self._claims, self._cutting = settings, claims, cutting
        self._front_end = front_end or FrontEnd(FrontEndSpec(protocol=settings.protocol))
        self._sample_bytes = bytes_per_sample(settings.datatype)
        receiver = self._front_end.receiver(settings)
        if packet := settings.packet_samples:
            self._block, self._before, self._after, self._slack = max(1, 2**16 // packet) * packet, 0, 0, 0
        else:
            # Enough before a block to see that a burst began earlier, and enough after it to finish one.
            self._block, self._slack = receiver.block_samples, receiver.lead_samples
            self._before, self._after = 6 * self._slack, receiver.reach_samples + self._slack
        self._held = bytearray()
        self._block_start = 0
        self._wanted = self._block_stop  # the sample that the stream must reach for the next step
        self._piece: Piece | None = None  # found, and waiting for the end of a frame
        self._last_start = float("-inf")
        self._bytes_restored = 0
        self.pending_from = 0  # the first sample still held: no later excerpt starts before it

    @property
    def _block_stop(self) -> int:
        """The end of what is searched for this block."""
        return self._block_start + self._block + self._after

    def feed(self, data: Buffer) -> Iterator[Piece]:
        """Take more of the stream. Nothing happens until the result is iterated, which must be to its end."""
        rest = memoryview(data)
        while True:
            missing = max(0, (self._wanted - self.pending_from) * self._sample_bytes - len(self._held))
            self._held += rest[:missing]
            if len(rest) < missing:
                return
            rest = rest[missing:]
            try:
                yield from self._step(ended=False)
            except NotYet as short:
                self._wanted = short.stop

    def finish(self) -> Iterator[Piece]:
        """End the stream; yields at least one piece. Raises RadioError if it was empty or ends part-way."""
        size_bytes = self.pending_from * self._sample_bytes + len(self._held) - self._bytes_restored
        count = count_samples(size_bytes, self._settings.datatype)
        check_packets(count, self._settings)
        while self._block_stop <= count:
            yield from self._step(ended=True)
        yield self._complete(self._search(float("inf")), ended=True)

    def _step(self, *, ended: bool) -> Iterator[Piece]:
        self._piece = self._piece or self._search(self._block_start + self._block + self._slack)
        yield self._complete(self._piece, ended=ended)
        self._block_start += self._block
        self._piece, self._wanted = None, self._block_stop
        keep_from = self._block_start - self._before
        del self._held[: (keep_from - self.pending_from) * self._sample_bytes]
        self.pending_from = keep_from

    def _complete(self, piece: Piece, *, ended: bool) -> Piece:
        """Read what needs more than the block. Raises NotYet, and then keeps what it has read for the next try."""
        if not len(piece.bursts):
            return piece
        window = Window(self._settings, self._held, self.pending_from, ended)
        fits_frames, in_packets = self._front_end.layout is not None, bool(self._settings.packet_samples)
        if self._claims and not fits_frames:
            for claim in read_claims(window, piece.bursts, skip=len(piece.claims)):
                piece.claims.append(claim)
        if self._cutting and not in_packets:
            for stop in frame_stops(window, piece.bursts, skip=len(piece.frame_stops), fitted_only=True):
                piece.frame_stops.append(stop)
        if (
            fits_frames
            and not in_packets
            and not (piece.last_is_whole or (ended and len(self._held) == len(piece.data)))
        ):
            self._finish_last_frame(piece, window)
        if piece.frame_stops and piece.frame_stops[-1] > self._block_stop:
            piece.data = self._held_between(self.pending_from, piece.frame_stops[-1])
        return piece

    def _finish_last_frame(self, piece: Piece, window: Window) -> None:
        """Fit it again if it runs past the block. Every other frame stops at the next burst."""
        bursts, settings = piece.bursts, self._settings
        [stop] = frame_stops(window, bursts, skip=len(bursts) - 1, fitted_only=False)
        if stop <= self._block_stop:
            return
        first = int(bursts.first_sample[-1])
        samples = decode(self._held_between(first, stop), settings.datatype)
        again, addresses, _ = self._front_end.read(samples, settings, only_first=True)
        if len(again) and abs(first + again.start_sample[0] - bursts.start_sample[-1]) < self._slack:
            bursts.frames[-1], bursts.framed[-1] = again.frames[0], again.framed[0]
            bursts.unsupported[-1], bursts.maybe_wide[-1] = again.unsupported[0], again.maybe_wide[0]
            bursts.damaged[-1] = bursts.damaged[-1] or again.damaged[0]
            if self._claims:
                piece.claims[-1] = addresses[0]

    def _held_between(self, first_sample: int, stop_sample: int) -> bytes:
        width, origin = self._sample_bytes, self.pending_from
        stop = min(stop_sample - origin, len(self._held) // width)
        return bytes(memoryview(self._held)[(first_sample - origin) * width : stop * width])

    def _restore_byte(self, data: bytes, bursts: Bursts, before_sample: float, tried: int) -> int | None:
        """Put back a byte that was lost after the last whole burst. Return where, in samples of `data`."""
        after = int(bursts.stop_sample[bursts.usable()].max(initial=self.pending_from + tried)) - self.pending_from
        at = find_slip(data, [self._settings], after, int(min(before_sample - self.pending_from, len(data))))
        if at is not None:
            self._held.insert(2 * at, data[2 * at])
            self._bytes_restored += 1
        return at

    def _search(self, before_sample: float, tried: int = 0) -> Piece:
        data, settings = self._held_between(self.pending_from, self._block_stop), self._settings
        # A lone header is at the start of its stream; what follows is payload.
        past_header = settings.segment == "header" and not settings.packet_samples and self._block_start
        bursts, addresses, stops = Reading(self._front_end.nothing(), [], [])
        if data and not past_header:
            bursts, addresses, stops = self._front_end.read(
                decode(data, settings.datatype, part=self._block_start > 0), settings
            )
            bursts.shift(self.pending_from)
            if can_slip(settings) and (at := self._restore_byte(data, bursts, before_sample, tried)) is not None:
                return self._search(before_sample, at + 4 * self._slack)
        if len(bursts) and not settings.packet_samples:
            # Neighbouring blocks both answer for the slack between them, and the first to find a burst has it.
            earliest = max(self._block_start, self._last_start + 3 * self._slack) - self._slack
            own = (bursts.start_sample >= earliest) & (bursts.start_sample < before_sample)
            bursts, addresses, stops = bursts.take(own), list(compress(addresses, own)), list(compress(stops, own))
            self._last_start = max([self._last_start, *bursts.start_sample[-1:]])
        # One frame of an aggregate can pass its check though the block cuts the rest short, within a symbol of its end.
        whole = bool(stops and addresses[-1] and self.pending_from + stops[-1] + 2 * self._slack < self._block_stop)
        return Piece(bursts, data, self.pending_from, self._sample_bytes, addresses if self._claims else [], [], whole)


def scan_body(body: Buffer, settings: RadioSettings, front_end: FrontEnd | None = None) -> Iterator[Piece]:
    """Scan a whole body."""
    check_packets(count_samples(len(body), settings.datatype), settings)
    scanner = Scanner(settings, front_end)
    yield from scanner.feed(body)
    yield from scanner.finish()
