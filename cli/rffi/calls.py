"""The calls that take samples, on paths, arrays and streams. `Client` and `Identifier` differ only in who answers."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple, Self, TypedDict, Unpack, cast

# numpy and the rest load with the first samples, so that importing the client and managing devices stay quick.
if TYPE_CHECKING:
    from rffi.live import Stream, Tally
    from rffi.sources import Body, Source
    from rffi_inference.verdict import Verdict
    from rffi_radio.settings import Datatype, Protocol, Segment


class Settings(TypedDict, total=False):
    """The radio settings; they override a file's own."""

    protocol: Protocol
    sample_rate: float
    datatype: Datatype
    center_frequency: float | None
    channel_frequency: float | None
    spreading_factor: int | Literal["auto"]
    bandwidth: float
    channels: str | Sequence[float]
    segment: Segment
    packet_samples: int | None
    receiver: str
    variable: str
    captured_at: str | datetime


class Enrolled(TypedDict):
    device_id: str
    state: Literal["pending", "active", "revoked"]
    pending_reason: str | None
    enrolment_id: str
    bursts_used: int
    bursts_skipped: dict[str, int]
    bursts_total: int
    model: str
    replayed: bool
    replaced: bool


class EnrolOptions(NamedTuple):
    device_id: str
    force: bool
    replace: bool
    group: int | None
    address: str | None


class Calls(ABC):
    """With `classify`, a verdict also has the `classification` of the model's own head, which decides nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    def identify(self, source: Source, *, classify: bool = False, **settings: Unpack[Settings]) -> Verdict:
        """Return one verdict on who sent the bursts in `source`. Only the decision `accept` authenticates."""
        return self._ask(source, settings, None, classify)

    def verify(
        self, device_id: str, source: Source, *, classify: bool = False, **settings: Unpack[Settings]
    ) -> Verdict:
        """Return one verdict on whether `device_id` sent them."""
        return self._ask(source, settings, device_id, classify)

    def scan(
        self,
        source: Source,
        *,
        group: bool = False,
        decode: bool = False,
        classify: bool = False,
        **settings: Unpack[Settings],
    ) -> list[Verdict]:
        """Return a verdict for each burst, in order. With `group`, each burst also has its transmitter's number.

        With `decode`, each has its frame's `claimed_address`, and is verified against that address's owner.
        """
        from rffi.sources import one_body

        if group:
            body = one_body(source, settings)
            if decode and body.first_samples:
                raise ValueError("decode: together with group, it needs one channel of a capture of 64 MB at most")
            return self._scan(body, decode=decode, classify=classify, group=True)
        verdicts = self.watch(source, decode=decode, classify=classify, **settings)
        return sorted(verdicts, key=lambda verdict: verdict["bursts"][0]["start_sample"])

    def watch(
        self,
        source: Source | BinaryIO,
        *,
        decode: bool = False,
        classify: bool = False,
        tally: Tally | None = None,
        **settings: Unpack[Settings],
    ) -> Iterator[Verdict]:
        """Yield a verdict for each burst as it comes, in constant memory; `source` may be a pipe from a radio."""
        from rffi.live import Relay, Tally, open_stream
        from rffi.sources import Body, batches_of, fits_one_body, open_source

        tally, live = tally or Tally(), hasattr(source, "readinto")
        scan = partial(self._scan, decode=decode, classify=classify)
        if live:
            from rffi_radio.streams.channels import cut_bursts

            chunks, targets, clock = open_stream(cast("Stream", source), settings)
            batches = cut_bursts(chunks, targets, decode)
        else:
            capture, targets = open_source(cast("Source", source), settings)
            if fits_one_body(capture, targets):
                verdicts = scan(Body(capture.read(), targets[0], timeline=capture.timeline))
                tally.found = tally.answered = len(verdicts)
                return iter(verdicts)
            batches, clock = batches_of(capture, targets, decode), lambda: capture.timeline
        self._check_ready()
        relay = Relay(scan, tally, clock, live=live, decoded=decode)
        return relay.run(batches)

    def enroll(
        self,
        device_id: str,
        source: Source | Body,
        *,
        force: bool = False,
        replace: bool = False,
        group: int | None = None,
        address: str | None = None,
        **settings: Unpack[Settings],
    ) -> Enrolled:
        """Add the bursts in `source` to a device. The same burst is stored once, however it is sent.

        `group` picks one transmitter, as numbered by `scan(group=True)`. `force` overrides a conflict.
        `address` becomes one of those that the device owns. `replace` says that the device has a new radio: the old
        one is refused from then on. `replace`, and `force` on a device that exists, need the `admin` scope.
        """
        from rffi.sources import Body, one_body

        body = source if isinstance(source, Body) else one_body(source, settings, enrolling=True)
        digest = hashlib.sha256(repr((device_id, group, address, body.settings.model_dump_json())).encode())
        digest.update(body.data)
        key = f"replace-{digest.hexdigest()}" if replace else digest.hexdigest()
        return self._enrol(body, key, EnrolOptions(device_id, force, replace, group, address))

    def _ask(self, source: Source, settings: Settings, claim: str | None, classify: bool) -> Verdict:
        from rffi.sources import one_body

        body = one_body(source, settings)
        return body.place(self._verdict(body, claim, classify))

    def _scan(self, body: Body, *, decode: bool, classify: bool, group: bool = False) -> list[Verdict]:
        """Bursts that were cut here had their addresses read here too."""
        stated = body.addresses if decode else ()
        verdicts = self._verdicts(body, stated, group=group, decode=decode and not stated, classify=classify)
        return [body.place(verdict) for verdict in verdicts if verdict["bursts"]]

    def _check_ready(self) -> None:  # noqa: B027
        """Before a stream is read: a fault should show now, not at its first burst."""

    @abstractmethod
    def _verdict(self, body: Body, claim: str | None, classify: bool) -> Verdict: ...

    @abstractmethod
    def _verdicts(
        self, body: Body, stated: Sequence[str | None], *, group: bool, decode: bool, classify: bool
    ) -> list[Verdict]:
        """stated: each packet's sender address, in place of `decode`."""

    @abstractmethod
    def _enrol(self, body: Body, key: str, options: EnrolOptions) -> Enrolled:
        """key: the same for a request that is repeated."""
