"""Sender addresses that a client has read for itself, so that it need send only preambles."""

from rffi_radio.protocols.addresses import Sender, parse_address
from rffi_radio.samples import bytes_per_sample
from rffi_radio.streams.claims import Claim
from rffi_service.http.parameters import ScanOptions
from rffi_service.http.problems import Problem
from rffi_service.http.uploads import Upload


def stated_claims(options: ScanOptions, upload: Upload) -> list[Claim]:
    """Return one for each packet, or none at all."""
    if options.claimed_addresses is None:
        if options.frame_counters is not None:
            raise Problem(422, "frame_counters", "needs claimed_addresses")
        return []
    texts, settings = options.claimed_addresses.split(","), upload.settings
    if options.decode or not settings.packet_samples:
        raise Problem(422, "claimed_addresses", "needs packet_samples, and takes the place of decode")
    if len(texts) * settings.packet_samples * bytes_per_sample(settings.datatype) != upload.size:
        raise Problem(422, "claimed_addresses", "must have one entry for each packet, of a body of stated length")
    try:
        parsed = {text: None if text == "-" else parse_address(text) for text in set(texts)}
    except ValueError as error:
        raise Problem(422, "claimed_addresses", str(error)) from None
    counters = options.frame_counters.split(",") if options.frame_counters else ["-"] * len(texts)
    if len(counters) != len(texts):
        raise Problem(422, "frame_counters", "must have one entry for each of claimed_addresses")
    return [
        (address := parsed[text]) and Sender(address, None if counter == "-" else int(counter) % 2**16)
        for text, counter in zip(texts, counters, strict=True)
    ]
