"""An opened capture: its settings, and its samples in pieces."""

from collections.abc import Iterable, Iterator, Mapping

from rffi_radio.checks.errors import RadioError
from rffi_radio.files.contents import Contents, missing
from rffi_radio.files.days import day_times
from rffi_radio.files.times import Timeline
from rffi_radio.samples import bytes_per_sample
from rffi_radio.settings import RadioSettings

CHUNK_BYTES = 1 << 22


def settle(stated: Mapping[str, object], given: Mapping[str, object]) -> RadioSettings:
    """Return the settings that a source states, overridden by those that the user gave."""
    values = {name: value for name, value in {**stated, **given}.items() if name != "captured_at"}
    for required in ("protocol", "sample_rate"):
        if required not in values:
            raise missing(required)
    return RadioSettings.parse(values)


class Capture:
    """Holds no samples and no open file. All bytes are in `settings.datatype`."""

    def __init__(self, name: str, contents: Contents, given: Mapping[str, object]) -> None:
        if not contents.sample_count:
            raise RadioError("body", "holds no samples")
        self.name = name
        self.settings = settle(contents.stated, {**given, "datatype": contents.datatype})
        self.sample_count = contents.sample_count
        self.marks = contents.marks
        self.day = contents.day
        self.tunings = contents.tunings
        self._verify = contents.verify
        self._read, rate = contents.read, self.settings.sample_rate
        self.timeline = Timeline(rate, contents.stamps) if contents.stamps else None
        if "captured_at" in given:
            self.timeline = Timeline.stated(given["captured_at"], rate)

    def enrolment_timeline(self, days: Mapping[str, float] | None = None) -> Timeline | None:
        """With no times, the name of its day stands in. days: `day_times` of all that is being enrolled."""
        if self.timeline or not self.day:
            return self.timeline
        return Timeline.starting((days or day_times([self.day]))[self.day], self.settings.sample_rate)

    @property
    def size_bytes(self) -> int:
        return self.sample_count * bytes_per_sample(self.settings.datatype)

    def read(self, first: int = 0, count: int | None = None) -> bytes:
        """Return the part of samples [first, first + count) that lies inside the capture."""
        if first <= 0 and count is None:
            self._check_once()
        end = self.sample_count if count is None else min(first + count, self.sample_count)
        first = max(first, 0)
        return self._read(first, end - first) if end > first else b""

    def chunks(self, first: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Those that reach the capture's end are followed by the check of its checksum."""
        step, stop = CHUNK_BYTES // bytes_per_sample(self.settings.datatype), stop or self.sample_count
        for at in range(first, stop, step):
            yield self.read(at, min(step, stop - at))
        if stop == self.sample_count:
            self._check_once()

    def _check_once(self) -> None:
        if self._verify:
            self._verify()
            self._verify = None


def enrolment_timelines(captures: Iterable[Capture]) -> dict[Capture, Timeline | None]:
    """For captures that are enrolled together. Raises RadioError if any is dated far in the future."""
    captures = list(captures)
    days = day_times(capture.day for capture in captures if capture.day)
    timelines = {capture: capture.enrolment_timeline(days) for capture in captures}
    for capture, timeline in timelines.items():
        try:
            if timeline:
                timeline.checked()
        except RadioError as error:
            raise RadioError(error.field, f"{capture.name}: {error.cause}") from None
    return timelines
