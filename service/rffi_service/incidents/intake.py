"""What the watch takes from each verdict. This runs on the request's path, so it only sorts and queues."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from rffi_inference.model import Model
from rffi_inference.pipeline import Question
from rffi_inference.verdict import Verdict
from rffi_matching.decisions import AGAINST
from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_radio.bursts import Bursts
from rffi_radio.protocols.addresses import frame_counter
from rffi_radio.settings import RadioSettings
from rffi_service.config import MEGABYTE
from rffi_service.state.recogniser import Recogniser

MOST_WAITING, MOST_WAITING_BYTES, MOST_APPEARANCES = 20_000, 128 * MEGABYTE, 100_000
# From one device on one receiver: so many bursts of each sort at once, and then one in so many seconds of capture.
# Those that fit, those that do not and those that cannot be judged are apart, so that no flood hides another sort.
AT_ONCE, SPACING_S, MOST_ALLOWANCES = 32, 10.0, 200_000
# Of all strangers together, by the clock. A burst counts once more for each of these many bytes.
STRANGERS_AT_ONCE, STRANGER_SPACING_S, STRANGER_BYTES = 500, 0.2, 1 << 17
FITTING_OFFSET = -3.0  # a lower score says that the offset is nowhere near the template's
STRANGE = ("unknown_transmitter", "claim_mismatch")

Purpose = Literal["track", "stranger", "learning"]


@dataclass(slots=True)
class Appearance:
    """That a receiver heard something, and from which device if that is known."""

    receiver: str
    device_id: str | None
    time_s: float
    snr_db: float
    bursts: int = 1  # those of the same moment share one


class Heard(NamedTuple):
    purpose: Purpose
    device_id: str | None  # that it claims, is refused as, is being learned for, or may be from
    model: Model
    settings: RadioSettings
    burst: Bursts  # one
    preamble: bytes | None
    time_s: float
    received_s: float
    address: str | None
    counter: int | None
    claimed: bool
    refused: bool  # as a revoked or replaced radio's
    passed_over: int  # bursts that fitted the device, and were not queued, since the last that was


@dataclass(slots=True)
class _Allowance:
    """A token bucket."""

    most: float
    spacing_s: float
    level: float = inf
    time_s: float = 0.0
    refusals: int = 0

    def has_room(self, time_s: float) -> bool:
        self.level, self.time_s = min(self.most, self.level + abs(time_s - self.time_s) / self.spacing_s), time_s
        return self.level >= 1

    def take(self, time_s: float) -> bool:
        taken = self.has_room(time_s)
        self.level, self.refusals = self.level - taken, self.refusals + (not taken)
        return taken


class Intake:
    """Any thread may call `note`; one other takes from the queues."""

    def __init__(self, keep_strangers: bool, on_drop: Callable[[], None]) -> None:
        self.heard: deque[Heard] = deque()
        self.appearances: deque[Appearance] = deque(maxlen=MOST_APPEARANCES)
        self.latest: dict[tuple[str, str | None], Appearance] = {}  # of those, by receiver and device
        self.waiting_bytes = 0
        self._keep_strangers, self._on_drop = keep_strangers, on_drop
        self._allowances: dict[Hashable, _Allowance] = {}
        self._strangers = _Allowance(STRANGERS_AT_ONCE, STRANGER_SPACING_S)
        self._lock = threading.Lock()

    def note(
        self, known: Recogniser, listed: Mapping[str, str], question: Question, at: int, verdict: Verdict, now: float
    ) -> None:
        """at: the verdict's number in its question. listed: the addresses of a learning period."""
        reports, reason, timeline = verdict["bursts"], verdict["reason"], question.timeline
        if not reports:
            return
        claim, address = question.claim or verdict.get("claimed_device"), verdict.get("claimed_address")
        time_s = timeline.of_burst(reports[0]["start_sample"]) if timeline else now
        link = question.settings.receiver, claim or verdict["device_id"]
        if (latest := self.latest.get(link)) and abs(time_s - latest.time_s) < SAME_PACKET_S:
            latest.bursts += len(reports)
        elif len(self.latest) < MOST_APPEARANCES:
            self.latest[link] = latest = Appearance(*link, time_s, reports[0]["snr_db"], len(reports))
            self.appearances.append(latest)
        learner = listed.get(address) if address else None
        parts = verdict.get("evidence")
        # A revoked device's address is refused whoever uses it.
        foreign = reason in STRANGE or (reason == "revoked" and parts is not None and parts["hardware"] < 0)
        strange = foreign and self._keep_strangers and not learner and self._strangers.has_room(now)
        if not (claim or learner or strange or reason == "revoked"):
            return
        nearest = verdict["candidates"][0] if verdict["candidates"] else None
        device_id = claim or (nearest["device_id"] if nearest and nearest["score"] > AGAINST else None)
        device_id = device_id if device_id in known.members else None
        tracked = device_id and (claim or reason == "revoked")
        fits = (
            bool(parts and parts["hardware"] > 0 and parts["carrier_offset"] > FITTING_OFFSET) and reason != "revoked"
        )
        sort = "fits" if fits else "doubted" if parts or reason == "mixed_transmitters" else "unjudged"
        for row, report in enumerate(reports, at):
            time_s = timeline.of_burst(report["start_sample"]) if timeline else now
            wanted: list[tuple[Purpose, str | None, int]] = []
            if tracked and (passed_over := self._allow((device_id, question.settings.receiver), sort, time_s)) >= 0:
                wanted.append(("track", device_id, passed_over))
            if learner and self._allow((learner, question.settings.receiver), "learning", time_s) >= 0:
                wanted.append(("learning", learner, 0))
            if strange and self._strangers.take(now):
                wanted.append(("stranger", device_id, 0))
            for purpose, whose, passed_over in wanted:
                preamble = question.preamble(row) if purpose != "track" or sort == "doubted" else None
                if purpose == "stranger":
                    self._strangers.level -= len(preamble or b"") // STRANGER_BYTES
                burst, labels = (
                    question.bursts.take(np.array([row])),
                    (address and str(address), frame_counter(address)),
                )
                if reason == "unsupported_frame":  # the verdict may know that from the gallery, and the burst cannot
                    burst.unsupported[burst.maybe_wide > 0] = 1
                heard = whose, known.model, question.settings, burst, preamble, time_s, now
                self._queue(Heard(purpose, *heard, *labels, bool(claim), reason == "revoked", passed_over))

    def _allow(self, link: Hashable, sort: str, time_s: float) -> int:
        """Return -1 to leave the burst out; or else how many fitting ones were left out before it."""
        with self._lock:
            if len(self._allowances) > MOST_ALLOWANCES:
                self._allowances.clear()
            if not self._allowances.setdefault((link, sort), _Allowance(AT_ONCE, SPACING_S)).take(time_s):
                return -1
            if sort == "learning" or not (fitting := self._allowances.get((link, "fits"))):
                return 0
            passed_over, fitting.refusals = fitting.refusals, 0
            return passed_over

    def _queue(self, heard: Heard) -> None:
        with self._lock:
            if len(self.heard) >= MOST_WAITING or self.waiting_bytes >= MOST_WAITING_BYTES:
                return self._on_drop()
            self.heard.append(heard)
            self.waiting_bytes += len(heard.preamble or b"")

    def discard(self, count: int) -> None:
        """Take the oldest from the queue, once they are stored."""
        with self._lock:
            self.waiting_bytes -= sum(len(self.heard.popleft().preamble or b"") for _ in range(count))
