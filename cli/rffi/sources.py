"""From what a caller has (a path, an array or bytes) to the bodies that the service takes."""

import json
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from rffi_radio.checks.errors import RadioError
from rffi_radio.files import Capture, array_capture, open_capture
from rffi_radio.files.contents import known_datatype
from rffi_radio.files.times import Timeline, write_time
from rffi_radio.files.tunings import stretches
from rffi_radio.samples import FORMATS, bytes_per_sample, count_samples, decode, encode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import Watchlist, preamble_samples

if TYPE_CHECKING:
    from rffi_inference.verdict import Verdict
    from rffi_radio.streams.channels import Cut

Source = str | os.PathLike[str] | bytes | NDArray[Any] | Capture

WHOLE_BYTES = 64 << 20  # a longer capture has its bursts cut out here, and only those are sent
MOST_BURSTS, MOST_BYTES = 10_000, 128 << 20  # of cut bursts in one request; within the service's default limits
ENOUGH_BURSTS = 100  # to enrol a device well: rather than send fewer, send less of each frame
MOST_PER_ADDRESS = 200  # bursts from one capture, which may hold a whole fleet's


@dataclass
class Body:
    """A whole capture, or bursts cut from one as packets that start at `first_samples`."""

    data: bytes
    settings: RadioSettings
    first_samples: Sequence[int] = field(default=())
    addresses: Sequence[str | None] = field(default=())  # of those packets, where they were read
    timeline: Timeline | None = None  # of the body's own samples; without one, the service dates it on arrival

    @property
    def captured_at(self) -> str | None:
        return write_time(self.timeline.checked().at(0)) if self.timeline else None

    def as_sigmf(self, timeline: Timeline) -> dict[str, bytes]:
        """The two files of a pair, by name."""
        meta = {"global": {"core:datatype": self.settings.datatype}, "captures": timeline.checked().sigmf_captures()}
        return {"body.sigmf-meta": json.dumps(meta).encode(), "body.sigmf-data": self.data}

    def place(self, verdict: "Verdict") -> "Verdict":
        """Count each burst's start from the capture's, not the body's, and add its time and channel."""
        length = self.settings.packet_samples
        for burst in cast(list[dict[str, Any]], verdict["bursts"]):
            if length and self.first_samples:
                packet = int((burst["start_sample"] + length / 4) // length)  # a start may lie just before its packet
                burst["start_sample"] += self.first_samples[packet] - packet * length
            burst |= whereabouts(self.settings, burst["start_sample"])
        return verdict


def whereabouts(settings: RadioSettings, start_sample: float) -> dict[str, Any]:
    place = {"time_s": start_sample / settings.sample_rate, "channel_frequency": settings.carrier_hz}
    return place | {
        name: getattr(settings, name) for name, own in settings.descriptor.settings.items() if own.searchable
    }


def open_source(source: Source, settings: Mapping[str, Any]) -> tuple[Capture, list[RadioSettings]]:
    """Return the capture, and the settings of each channel and spreading factor to look at in it."""
    watchlist, given = Watchlist.split(settings)
    if isinstance(source, Capture):
        capture = source
    elif isinstance(source, str | os.PathLike):
        capture = open_capture(source, given, retuned=True)
    elif isinstance(source, np.ndarray):
        capture = array_capture(source, given)
    else:
        datatype = known_datatype(given.get("datatype", "cf32_le"))
        count_samples(len(source), datatype)
        capture = array_capture(np.frombuffer(source, FORMATS[datatype].component), given)
    return capture, watchlist.targets(capture.settings)


def fits_one_body(capture: Capture, targets: Sequence[RadioSettings]) -> bool:
    return len(targets) == len(capture.tunings) == 1 and capture.size_bytes <= WHOLE_BYTES


def batches_of(capture: Capture, targets: Sequence[RadioSettings], claims: bool = False) -> Iterator[list["Cut"]]:
    """The bursts that each chunk of a capture completes, each at the tuning that it was heard with."""
    from rffi_radio.streams.channels import cut_bursts  # loads the compiled detectors, which short captures do without

    for first, stop, tuned in list(stretches(capture.tunings, capture.sample_count, targets)):
        for cuts in cut_bursts(capture.chunks(first, stop), tuned, claims):
            yield [cut.later(first) for cut in cuts] if first else cuts


def cuts_of(capture: Capture, targets: Sequence[RadioSettings], claims: bool = False) -> Iterator["Cut"]:
    return chain.from_iterable(batches_of(capture, targets, claims))


def local_bursts(capture: Capture, targets: Sequence[RadioSettings]) -> list[dict[str, Any]]:
    """Measure each burst as the service would. Samples that cannot be decoded hold none."""
    from rffi_radio.front_end import FrontEnd, FrontEndSpec

    front_end, found = FrontEnd(FrontEndSpec(protocol=capture.settings.protocol, representation="frame")), []
    try:
        for cut in cuts_of(capture, targets):
            settings, samples = cut.settings, decode(cut.data, cut.settings.datatype)
            for burst in front_end.read(samples, settings, only_first=True).bursts.records():
                start = cut.first_sample + round(burst.start_sample)
                place = {"start_sample": start, "sample_count": preamble_samples(settings)}
                measured = {"snr_db": burst.snr_db, "cfo_hz": burst.cfo_hz, "clipped": burst.clipped}
                verdict = {"usable": not burst.fault, "fault": burst.fault, "damage": burst.damage}
                found.append(place | measured | verdict | whereabouts(settings, start))
    except RadioError as error:
        if error.field != "datatype" or found:
            raise
    return sorted(found, key=lambda burst: burst["start_sample"])


def one_body(source: Source, settings: Mapping[str, Any], *, enrolling: bool = False) -> Body:
    capture, targets = open_source(source, settings)
    timeline = capture.enrolment_timeline() if enrolling else capture.timeline
    if fits_one_body(capture, targets):
        return Body(capture.read(), targets[0], timeline=timeline)
    bodies = sample_bodies(cuts_of(capture, targets), timeline)
    if len(bodies) > 1:
        raise RadioError(
            "channels", "the bursts differ in channel, tuning or spreading factor; pick one of each, or scan"
        )
    # With no burst to send, the start of the capture gets the service's own answer to that.
    return bodies[0] if bodies else Body(capture.read(0, targets[0].packet_samples or 1 << 16), targets[0])


def time_of(cut: "Cut", timeline: Timeline | None) -> float | None:
    return timeline.of_burst(cut.start_sample) if timeline else None


def pack(cuts: Iterable["Cut"], times_s: Iterable[float | None] = ()) -> list[Body]:
    """Return a body of packets for each channel and spreading factor among the cuts. times_s: each cut's, if known."""
    alike, times = defaultdict(list), defaultdict(list)
    for cut, time_s in zip(cuts, chain(times_s, repeat(None)), strict=False):
        alike[cut.settings].append(cut)
        times[cut.settings].append(time_s)
    bodies = []
    for settings, group in alike.items():
        size = max(len(cut.data) for cut in group)
        data = b"".join(_padded(cut, size) for cut in group)
        length = size // bytes_per_sample(settings.datatype)
        firsts, addresses = [cut.first_sample for cut in group], [cut.address for cut in group]
        timeline = Timeline.of_packets(times[settings], length, settings.sample_rate)
        bodies.append(Body(data, settings.but(packet_samples=length), firsts, addresses, timeline))
    return bodies


def _padded(cut: "Cut", size_bytes: int) -> bytes:
    """Fill out a short frame with its own mean, which leaves the estimate of the receiver's DC as it was."""
    if len(cut.data) == size_bytes:
        return cut.data
    level = encode(decode(cut.data, cut.settings.datatype).mean(keepdims=True), cut.settings.datatype)
    return cut.data + level * ((size_bytes - len(cut.data)) // len(level))


class EvenSample:
    """Keeps every cut, or every 2nd, 4th... so as to stay within one request, where each is as long as the longest."""

    def __init__(self, most: int | None = None) -> None:
        self.cuts: list[Cut] = []
        self._times_s: list[float | None] = []
        self._most = most or MOST_BURSTS
        self._seen, self._stride, self._longest, self._allowed = 0, 1, 0, MOST_BYTES

    def add(self, cut: "Cut", timeline: Timeline | None = None) -> None:
        if self._seen % self._stride == 0:
            self.cuts.append(cut.shortened(self._allowed))
            self._times_s.append(time_of(cut, timeline))
            self._longest = max(self._longest, len(self.cuts[-1].data))
        self._seen += 1
        while len(self.cuts) > self._most or (len(self.cuts) > 1 and len(self.cuts) * self._longest > MOST_BYTES):
            few = len(self.cuts) <= min(self._most, ENOUGH_BURSTS)
            if few and self._longest > max(kept.preamble_bytes for kept in self.cuts):
                self._allowed = self._longest * 3 // 4
                self.cuts = [kept.shortened(self._allowed) for kept in self.cuts]
            else:
                self.cuts, self._times_s, self._stride = self.cuts[::2], self._times_s[::2], 2 * self._stride
            self._longest = max(len(kept.data) for kept in self.cuts)

    def bodies(self) -> list[Body]:
        return pack(self.cuts, self._times_s)


def sample_bodies(cuts: Iterable["Cut"], timeline: Timeline | None = None) -> list[Body]:
    sample = EvenSample()
    for cut in cuts:
        sample.add(cut, timeline)
    return sample.bodies()


def addressed_bodies(
    capture: Capture, targets: Sequence[RadioSettings], only: Container[str] | None, timeline: Timeline | None = None
) -> dict[str, list[Body]]:
    """Return what to enrol for each sender address in the capture, or for `only` these."""
    samples: dict[str, EvenSample] = defaultdict(lambda: EvenSample(MOST_PER_ADDRESS))
    for cut in cuts_of(capture, targets, claims=True):
        if cut.address and (only is None or cut.address in only):
            samples[cut.address].add(cut, timeline)
    # The busiest address comes first, so that it names a radio that uses several.
    busiest = sorted(samples, key=lambda address: -len(samples[address].cuts))
    return {address: samples.pop(address).bodies() for address in busiest}


def labelled_bodies(
    capture: Capture, targets: Sequence[RadioSettings], device: str | None, timeline: Timeline | None = None
) -> dict[str, list[Body]]:
    """Return what to enrol for each device: the whole capture for `device`, or else the bursts that it labels."""
    if device and fits_one_body(capture, targets):
        return {device: [Body(capture.read(), targets[0], timeline=timeline)]}
    samples = {label: EvenSample() for label in ([device] if device else (mark.label for mark in capture.marks))}
    for label, cut in labelled_cuts(capture, targets, device):
        samples[label].add(cut, timeline)
    return {label: sample.bodies() for label, sample in samples.items()}


def labelled_cuts(
    capture: Capture, targets: Sequence[RadioSettings], device: str | None
) -> Iterator[tuple[str, "Cut"]]:
    """Yield each burst with its sender: `device`, or else the one whose mark it lies in."""
    firsts, longest = [mark.first for mark in capture.marks], max((mark.count for mark in capture.marks), default=0)
    for cut in cuts_of(capture, targets):
        inside = cut.start_sample + cut.preamble_bytes / bytes_per_sample(cut.settings.datatype) / 8  # marks are rough
        near = capture.marks[bisect_right(firsts, inside - longest) : bisect_right(firsts, inside)]
        labels = {device} if device else {mark.label for mark in near if inside < mark.first + mark.count}
        if len(labels) == 1:
            yield labels.pop(), cut
