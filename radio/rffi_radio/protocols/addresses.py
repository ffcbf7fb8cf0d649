"""Sender addresses: where a frame holds one, and how they are written."""

import re
from typing import Self

MAC_BYTES, DEV_ADDR_BYTES, DEV_EUI_BYTES = 6, 4, 8

_CONTROL, _EXTENSION = 1, 3
# Trigger, report poll, NDP announcement, block ack request, block ack, PS-Poll, RTS and both CF-Ends.
_CONTROL_WITH_SENDER = {2, 4, 5, 8, 9, 10, 11, 14, 15}
JOIN_REQUEST, UNCONFIRMED_UP, CONFIRMED_UP = 0x00, 0x40, 0x80
_SPELLINGS = re.compile(r"(0x)?[0-9a-f]+|[0-9a-f]{2}([:\- ][0-9a-f]{2})+|[0-9a-f]{4}([.\-][0-9a-f]{4})+")


class Sender(str):
    """An address as read from one frame, with that frame's counter: LoRaWAN's FCnt, or 802.11's sequence number."""

    counter: int | None

    def __new__(cls, address: str, counter: int | None = None) -> Self:
        sender = super().__new__(cls, address)
        sender.counter = counter
        return sender


def frame_counter(address: str | None) -> int | None:
    return address.counter if isinstance(address, Sender) else None


def parse_address(text: str) -> str:
    """Return the one spelling of a MAC address (e8:de:27:90:6e:42), a DevAddr (26011f3a) or a DevEUI (16 digits)."""
    lower = text.strip().lower()
    digits = re.sub(r"^0x|[:\-. ]", "", lower)
    if not _SPELLINGS.fullmatch(lower) or len(digits) not in (2 * MAC_BYTES, 2 * DEV_ADDR_BYTES, 2 * DEV_EUI_BYTES):
        raise ValueError(f"{text[:40]!r} is not a MAC address (12 hexadecimal digits), a DevAddr (8) or a DevEUI (16)")
    return bytes.fromhex(digits).hex(":") if len(digits) == 2 * MAC_BYTES else digits


def address_bytes(address: str) -> bytes:
    """Most significant first, as the address is written."""
    return bytes.fromhex(parse_address(address).replace(":", ""))


def wifi_sender(frame: bytes) -> str | None:
    """The transmitter address of a MAC frame. An ACK or a CTS names only its receiver."""
    if len(frame) < 16:
        return None
    version, kind, subtype = frame[0] & 3, frame[0] >> 2 & 3, frame[0] >> 4
    if version or kind == _EXTENSION or (kind == _CONTROL and subtype not in _CONTROL_WITH_SENDER):
        return None
    # No sender is a group, so control frames borrow that bit to signal their bandwidth.
    address, numbered = (bytes([frame[10] & 0xFE]) + frame[11:16]).hex(":"), kind != _CONTROL and len(frame) >= 24
    return Sender(address, int.from_bytes(frame[22:24], "little") >> 4 if numbered else None)


def lorawan_sender(frame: bytes) -> str | None:
    """The DevAddr of an uplink, or the DevEUI of a join request. A downlink names only its receiver."""
    if len(frame) == 23 and frame[0] == JOIN_REQUEST:
        return frame[9:17][::-1].hex()
    if len(frame) >= 12 and frame[0] in (UNCONFIRMED_UP, CONFIRMED_UP) and len(frame) >= 12 + (frame[5] & 15):
        return Sender(frame[1:5][::-1].hex(), int.from_bytes(frame[6:8], "little"))
    return None
