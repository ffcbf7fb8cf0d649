"""A device's track: its latest packets, which are all that its tests look at."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_matching.watch.other_radio import doubtful_below, is_doubtful, worth_testing
from rffi_service.config import MEGABYTE

# Receivers' clocks may differ by this much, where a frame counter shows that they heard the same packet.
SAME_COUNTER_S = 30.0
# Each sort has its own bound, so that a busy owner cannot push out a rare spoofer, nor damaged frames either.
MOST_PACKETS = {"fits": 32, "doubted": 32, "unjudged": 16}
LONGEST_S = 14 * 86400.0
MOST_RECEIVERS = 16  # of one packet
MOST_SAMPLES, MOST_SAMPLE_BYTES = 48, 4 * MEGABYTE
REMEMBERED_DAYS = 14
SPOILED = ("damaged", "clipped")  # faults that are unusual wherever they are heard
QUIET = -3.0  # the peak of a day on which nothing was tested


class Reception(NamedTuple):
    burst_id: int
    receiver: str
    setting: str
    snr_db: float
    cfo_hz: float
    score: float | None  # None if it cannot be judged
    drift_ppm: float
    fault: str | None  # why not, if that is unusual enough to count
    sample_bytes: int


@dataclass(slots=True)
class Packet:
    id: int  # that of its first reception
    time_s: float
    address: str | None
    counter: int | None
    claimed: bool
    refused: bool
    passed_over: int
    heard: list[Reception]
    incident: int = 0  # that it is one of the packets of
    sort: str = "unjudged"  # a key of MOST_PACKETS

    @property
    def judged(self) -> list[Reception]:
        return [one for one in self.heard if one.score is not None]

    @property
    def score(self) -> float:
        return sum(one.score or 0.0 for one in self.heard)

    def sorted_again(self) -> "Packet":
        if judged := self.judged:
            doubted = self.refused or is_doubtful(self.score, [one.drift_ppm for one in judged])
            self.sort = "doubted" if doubted else "fits"
        return self

    @property
    def spoiled(self) -> bool:
        return self.sort == "unjudged" and any(one.fault for one in self.heard)

    def is_same(self, other: "Packet") -> bool:
        numbered = self.counter is not None and other.counter is not None
        near = abs(self.time_s - other.time_s) < (SAME_COUNTER_S if numbered else SAME_PACKET_S)
        return near and (not numbered or self.counter == other.counter)


class Mark(NamedTuple):
    """The device's offset on one receiver, when it last gave that receiver a `Step`."""

    time_s: float
    ppm: float
    step_ppm: float
    earlier_s: float  # the time of the mark before


@dataclass(slots=True)
class Track:
    checksum: str  # of the model that scored its packets
    packets: list[Packet] = field(default_factory=list)  # in order of time
    marks: dict[str, Mark] = field(default_factory=dict)  # by receiver
    peaks: dict[int, float] = field(default_factory=dict)  # the highest evidence on each day with no incident
    alarms: list[int] = field(default_factory=list)  # the other days
    past: int = 0  # packets that it has dropped or passed over
    past_spoiled: int = 0

    def add(self, packet: Packet) -> Packet | None:
        """Take a packet with one reception. Return the packet that now holds that, or None if it is known already."""
        (new,), alike = packet.heard, [one for one in self.packets if one.is_same(packet)]
        # A request that is sent again repeats a burst to the last digit.
        if any(
            (old.receiver, old.cfo_hz, old.snr_db) == (new.receiver, new.cfo_hz, new.snr_db)
            for one in alike
            for old in one.heard
        ):
            return None
        unheard = [one for one in alike if all(old.receiver != new.receiver for old in one.heard)]
        if not unheard:
            self.packets.insert(bisect(self.packets, packet.time_s, key=lambda one: one.time_s), packet)
            return packet.sorted_again()
        same = min(unheard, key=lambda one: round(abs(one.time_s - packet.time_s), 1))
        if len(same.heard) >= MOST_RECEIVERS:
            return None
        same.heard.append(new)
        same.claimed, same.refused = same.claimed or packet.claimed, same.refused or packet.refused
        same.passed_over = max(same.passed_over, packet.passed_over)
        return same.sorted_again()

    def suspects(self) -> tuple[set[int], list[int]]:
        """Return the ids of the packets that may be another radio's, and of those after which to test for one."""
        judged = [packet for packet in self.packets if packet.claimed and packet.sort != "unjudged"]
        scores, ids = np.array([packet.score for packet in judged]), np.array([packet.id for packet in judged])
        doubted = (scores < doubtful_below(scores)) | np.array([packet.sort == "doubted" for packet in judged], bool)
        if not doubted.any():
            return set(), []
        ends = worth_testing(doubted, *np.array([(packet.time_s, packet.passed_over) for packet in judged]).T)
        return set(ids[doubted].tolist()), ids[ends].tolist()

    def note_peak(self, time_s: float, evidence: float = QUIET) -> None:
        if (day := int(time_s // 86400)) not in self.alarms:
            self.peaks[day] = round(max(evidence, self.peaks.get(day, QUIET)), 2)

    def note_alarm(self, time_s: float) -> None:
        day = int(time_s // 86400)
        self.peaks.pop(day, None)
        self.alarms = sorted({*self.alarms, day})[-REMEMBERED_DAYS:]

    def cleared(self, *, usual: bool) -> "Track":
        """Without its packets, which have been dealt with. usual: they count as the device's habit."""
        sent = sum(1 + packet.passed_over for packet in self.packets) * usual
        spoiled = sum(packet.spoiled for packet in self.packets) * usual
        return replace(self, packets=[], past=self.past + sent, past_spoiled=self.past_spoiled + spoiled)

    def prune(self, now_s: float) -> tuple[list[int], list[int]]:
        """Return the bursts that are no longer needed, and those whose samples are not."""
        room, kept, dropped = dict(MOST_PACKETS), list[Packet](), list[int]()
        oldest_s = min(now_s, self.packets[-1].time_s) - LONGEST_S if self.packets else 0
        for packet in reversed(self.packets):
            room[sort := packet.sort] -= 1
            if room[sort] >= 0 and packet.time_s >= oldest_s:
                kept.append(packet)
                continue
            dropped += [one.burst_id for one in packet.heard]
            self.past, self.past_spoiled = self.past + 1 + packet.passed_over, self.past_spoiled + packet.spoiled
            if kept:
                kept[-1].passed_over += packet.passed_over + (sort == "fits")
                self.past -= packet.passed_over + (sort == "fits")
        self.packets, self.peaks = kept[::-1], dict(sorted(self.peaks.items())[-REMEMBERED_DAYS:])
        self.marks = dict(sorted(self.marks.items(), key=lambda item: item[1].time_s)[-MOST_RECEIVERS:])
        return dropped, self._shed_samples()

    def _shed_samples(self) -> list[int]:
        count, size, shed = 0, 0, []
        for packet in reversed(self.packets):
            for at, one in enumerate(packet.heard):
                if one.sample_bytes:
                    count, size = count + 1, size + one.sample_bytes
                    if count > MOST_SAMPLES or (size > MOST_SAMPLE_BYTES and count > 1):
                        packet.heard[at] = one._replace(sample_bytes=0)
                        shed.append(one.burst_id)
        return shed


TRACK = TypeAdapter(Track)
