"""uvicorn's HTTP connection, with the limits on clients that it lacks.

It reads uvicorn's private `cycle`, `flow`, `pipeline` and `scope`, so pyproject.toml bounds uvicorn's version.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http import httptools_impl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MIN_BYTES_PER_S = 1000
MAX_HEAD_BYTES = 1 << 16
# uvicorn stops reading at 64 kB, which costs a LoRa packet two more system calls. One read may bring 256 kB anyway.
httptools_impl.HIGH_WATER_LIMIT = 1 << 18  # type: ignore[attr-defined]


class _JoinedWrites:
    """The transport of one answer. A success's head waits for its body, so that both take one system call."""

    __slots__ = ("_head", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        else:
            self._transport.write(self._head + data if self._head else data)
            self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class GuardedConnection(HttpToolsProtocol):
    """Closes a connection that keeps the server waiting, or whose headers never end.

    One timer for each connection, none for each request.
    """

    def __init__(self, *args: Any, patience_s: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._patience_s = patience_s
        self._received = 0
        self._head_bytes = 0
        self._unsent = 0
        self._awaited: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._patience_s, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)
        self._head_bytes = self._head_bytes + len(data) if self._in_head() else 0
        if self._head_bytes > MAX_HEAD_BYTES and not self.pipeline:
            self.send_400_response("The request's headers are too long.")

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self._in_head():  # a body always follows the head, unlike with HEAD
            self.cycle.transport = cast(asyncio.Transport, _JoinedWrites(self.transport))

    def _in_head(self) -> bool:
        return self.cycle is None or self.cycle.scope is not self.scope

    def _check(self) -> None:
        """Abort if the client held up one request for this whole period, and moved too few bytes in it."""
        unsent = self.transport.get_write_buffer_size()
        unfinished = not self.flow.read_paused and (self._in_head() or self.cycle.more_body)
        awaited = self.scope if unfinished or unsent else None
        moved = self._received + abs(self._unsent - unsent)
        if (unfinished or unsent) and awaited is self._awaited and moved < MIN_BYTES_PER_S * self._patience_s:
            self.transport.abort()
            return
        self._awaited, self._unsent, self._received = awaited, unsent, 0
        self._timer = self.loop.call_later(self._patience_s, self._check)
