"""The limit on bursts in one request, applied before memory is spent on them."""

from rffi_radio.checks.errors import RadioError
from rffi_radio.samples import Buffer, bytes_per_sample, count_samples
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import preamble_samples
from rffi_radio.streams.scanning import scan_body


class TooManyBursts(RadioError):
    """The same samples would be taken in parts."""


def check_body(body: Buffer, settings: RadioSettings, most: int) -> None:
    """Count the bursts of a body that is long enough to hold too many. This is long work, for a thread."""
    check_packet_count(len(body), settings, most)
    if not settings.packet_samples and count_samples(len(body), settings.datatype) > most * preamble_samples(settings):
        count = 0
        for piece in scan_body(body, settings):
            count += len(piece.bursts)
            check_burst_count(count, most)


def check_packet_count(size: int, settings: RadioSettings, most: int) -> None:
    """Refuse early where the body's size already tells how many bursts it holds."""
    if settings.packet_samples:
        check_burst_count(size // bytes_per_sample(settings.datatype) // settings.packet_samples, most)


def check_burst_count(count: int, most: int) -> None:
    if count > most:
        raise TooManyBursts("body", f"holds over {most:,} bursts, this call's limit; send it in parts")
