"""Carrying bursts from a running capture to the service, through stalls and restarts, in bounded memory."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from rffi.connection import ServiceUnavailable
from rffi.sources import Body, pack
from rffi_radio.files.capture import settle
from rffi_radio.files.contents import known_datatype
from rffi_radio.plans import Watchlist
from rffi_radio.settings import RadioSettings

if TYPE_CHECKING:
    from rffi_radio.channels import Cut
    from rffi_store.verdict import Verdict

READ_BYTES = 1 << 20
READ_AHEAD = 64  # reads
BACKLOG_BYTES = 64 << 20
BATCH_BYTES = 2 << 20
PATIENCE_S = 30.0  # for a service that is down, once there is no radio left to keep up with
PAUSE_S = 0.25


@dataclass
class Tally:
    """What became of the bursts so far; `notify` hears when the service goes and comes back."""

    notify: Callable[[str], None] = lambda message: None
    found: int = 0
    answered: int = 0
    dropped: int = 0  # for want of room while the service was away
    unconfirmed: int = 0  # sent, but the service saw no burst in them

    @property
    def waiting(self) -> int:
        return self.found - self.answered - self.dropped - self.unconfirmed


def open_stream(stream: BinaryIO, settings: Mapping[str, Any]) -> tuple[Iterator[bytes], list[RadioSettings]]:
    watchlist, given = Watchlist.split(settings)
    given["datatype"] = known_datatype(given.get("datatype"))  # radios differ, so there is no default
    targets = watchlist.targets(settle({}, given))
    return _read_ahead(getattr(stream, "read1", stream.read)), targets


def _read_ahead(read: Callable[[int], bytes | None]) -> Iterator[bytes]:
    """Keep a pipe drained while its earlier samples are being searched, since a radio cannot wait."""
    reads: queue.Queue[bytes | Exception] = queue.Queue(READ_AHEAD)

    def drain() -> None:
        try:
            while data := read(READ_BYTES):
                reads.put(data)
            reads.put(b"")
        except Exception as error:
            reads.put(error)

    threading.Thread(target=drain, daemon=True).start()
    while True:
        ready: list[bytes] = []
        size = 0
        while not ready or (size < READ_BYTES and not reads.empty()):
            item = reads.get()
            if isinstance(item, Exception):
                raise item
            ready.append(item)
            size += len(item)
        yield b"".join(ready)
        if not ready[-1]:
            return


class Relay:
    """Cuts on one thread and sends on the caller's.

    A full backlog holds the source back. Only when the source is live and the service is down do the oldest go instead.
    """

    def __init__(self, send: Callable[[Body], list["Verdict"]], tally: Tally, *, live: bool) -> None:
        self._send, self._tally, self._live = send, tally, live
        self._backlog: deque[Cut] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._down_since: float | None = None
        self._ended_at: float | None = None
        self._error: Exception | None = None
        self._abandoned = False

    def run(self, batches: Iterable[list["Cut"]]) -> Iterator["Verdict"]:
        threading.Thread(target=self._collect, args=[batches], daemon=True).start()
        try:
            while cuts := self._take():
                verdicts = [verdict for body in pack(cuts) for verdict in self._deliver(body)]
                yield from sorted(verdicts, key=lambda verdict: verdict["bursts"][0]["start_sample"])
        finally:
            with self._changed:
                self._abandoned = True
                self._changed.notify_all()
        if self._error:
            raise self._error

    def _collect(self, batches: Iterable[list["Cut"]]) -> None:
        try:
            for cuts in batches:
                with self._changed:
                    self._changed.wait_for(lambda: self._bytes < BACKLOG_BYTES or self._sheds() or self._abandoned)
                    if self._abandoned:
                        return
                    self._backlog.extend(cuts)
                    self._bytes += sum(len(cut.data) for cut in cuts)
                    self._tally.found += len(cuts)
                    while self._sheds() and self._bytes > BACKLOG_BYTES:
                        self._bytes -= len(self._backlog.popleft().data)
                        self._tally.dropped += 1
                    self._changed.notify_all()
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended_at = time.monotonic()
                self._changed.notify_all()

    def _sheds(self) -> bool:
        return self._live and self._down_since is not None

    def _take(self) -> list["Cut"]:
        """Wait for the next batch, which is empty at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._backlog or self._ended_at is not None)
            cuts, floor = [], self._bytes - BATCH_BYTES
            while self._backlog and self._bytes > floor:
                cuts.append(self._backlog.popleft())
                self._bytes -= len(cuts[-1].data)
            self._changed.notify_all()
        return cuts

    def _deliver(self, body: Body) -> list["Verdict"]:
        while True:
            try:
                verdicts = self._send(body)
                break
            except ServiceUnavailable as error:
                if self._down_since is None:
                    self._tally.notify(f"{error} Holding bursts until it is back.")
                with self._changed:
                    self._down_since = self._down_since or time.monotonic()
                    self._changed.notify_all()
                since = self._ended_at if self._live else self._down_since
                if since is not None and time.monotonic() - since > PATIENCE_S:
                    raise
                time.sleep(PAUSE_S)
        if self._down_since is not None:
            self._down_since = None
            self._tally.notify(f"The service is back; {self._tally.dropped} bursts dropped so far.")
        self._tally.answered += len(verdicts)
        self._tally.unconfirmed += len(body.first_samples) - len(verdicts)
        return verdicts
