"""A recording whose receiver was retuned as it went."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rffi_radio.checks.errors import RadioError
from rffi_radio.settings import RadioSettings

NEXT_CHANNEL_HZ = 200e3  # no two channels lie closer, so a smaller move stays on the same one
SPLIT = "split the recording at each change, and pass the parts"


class Tuning(NamedTuple):
    sample: int  # from which it holds
    moved_hz: float  # from the first


class Stretch(NamedTuple):
    first: int
    stop: int
    targets: Sequence[RadioSettings]


def stretches(tunings: Sequence[Tuning], sample_count: int, targets: Sequence[RadioSettings]) -> Iterator[Stretch]:
    """Yield the samples of each tuning, with what to look for in them. targets: at the first tuning."""
    if len({target.channel_frequency for target in targets}) > 1 and len(tunings) > 1:
        raise RadioError("channels", f"the receiver is retuned, so other channels come and go; {SPLIT}")
    for (first, moved_hz), stop in zip(
        tunings, [*(tuning.sample for tuning in tunings[1:]), sample_count], strict=True
    ):
        yield Stretch(first, stop, [_moved(target, moved_hz) for target in targets] if moved_hz else targets)


def _moved(settings: RadioSettings, moved_hz: float) -> RadioSettings:
    """A channel that was named stays where it is. Otherwise the signal is at the tuning, unless that barely moved."""
    first = settings.center_frequency or 0.0
    channel = settings.channel_frequency or (first if abs(moved_hz) < NEXT_CHANNEL_HZ else None)
    try:
        return settings.but(center_frequency=first + moved_hz, channel_frequency=channel)
    except RadioError as error:
        raise RadioError(error.field, f"once the receiver is retuned, {error.cause}; {SPLIT}") from None
