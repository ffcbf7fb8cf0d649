"""Verdicts and tables, for people and for programs. Nothing that is printed here can steer a terminal."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rffi_radio.checks.printable import printable

REASONS = {
    "unknown_transmitter": "no enrolled device matches",
    "claim_mismatch": "not the device that was claimed",
    "revoked": "the device is revoked",
    "no_burst": "no burst found; `rffi inspect` says why",
    "low_snr": "too weak to judge",
    "clipped": "clipped; lower the receiver's gain",
    "ambiguous": "too close to call",
    "mixed_transmitters": "the bursts do not all fit one radio; `rffi scan` judges each",
    "not_comparable": "no enrolment covers this receiver or setting",
    "unsupported_frame": "a kind of frame that cannot be compared, such as a 40 MHz one",
    "damaged": "damaged on its way, or read with the wrong settings; `rffi inspect` says more",
}


def say(*lines: object) -> None:
    """Print each on a line of its own. Commands use this in place of `print`."""
    print(*map(plain, lines), sep="\n", flush=True)


def print_json(value: object) -> None:
    """What a terminal would act on is escaped as JSON allows, so a program reads the same value."""
    import orjson

    print(printable(orjson.dumps(value).decode(), lambda character: json.dumps(character)[1:-1]), flush=True)


def note(message: str) -> None:
    """Say something that is no part of the result."""
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def plain(value: object) -> str:
    return "" if value is None else printable(str(value))


def worded(error: Exception) -> str:
    """On a command line there is no request body to point to."""
    return str(error).removeprefix("body: ")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never wrapped or cut, so they can be piped; rich takes seconds for a large fleet."""
    cells = [list(headings), *([plain(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def outcome(verdict: Mapping[str, Any]) -> str:
    """The device if accepted, and otherwise the reason."""
    return verdict["device_id"] or verdict["reason"]


def damage_of(verdict: Mapping[str, Any]) -> str:
    """What to put after the reason `damaged`, as in ": gain_step"."""
    kinds = sorted({burst["damage"] for burst in verdict["bursts"] if burst.get("damage")})
    return f": {', '.join(kinds)}" if verdict["reason"] == "damaged" else ""


def explanation(verdict: Mapping[str, Any]) -> str:
    if verdict["decision"] == "accept":
        return f"accept {verdict['device_id']} (confidence {verdict['confidence']:.3f})"
    nearest = verdict["candidates"][0] if verdict["candidates"] else None
    detail = f"; nearest is {nearest['device_id']}, score {nearest['score']:.1f}" if nearest else ""
    meaning = REASONS.get(verdict["reason"], "see the manual")
    return f"{verdict['decision']} {verdict['reason']}{damage_of(verdict)} ({meaning}{detail})"


def print_verdict(verdict: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(verdict)
        return
    say(explanation(verdict) + (f" from {len(verdict['bursts'])} burst(s)" if verdict["bursts"] else ""))
    if parts := verdict.get("evidence"):
        say(f"evidence: hardware {parts['hardware']:+.1f}, carrier offset {parts['carrier_offset']:+.1f}")


def burst_line(burst: Mapping[str, Any]) -> str:
    """When and where a burst was, and its quality, in columns of fixed width."""
    parts = [f"{burst['time_s']:12.6f} s"]
    if burst.get("channel_frequency"):
        parts.append(f"{burst['channel_frequency'] / 1e6:9.4f} MHz")
    if "spreading_factor" in burst:
        parts.append(f"SF{burst['spreading_factor']:<2}")
    parts.append(f"{burst['snr_db']:5.1f} dB  {burst['cfo_hz']:+8.0f} Hz")
    if "group" in burst:
        parts.append(f"group {burst['group']}" if burst["group"] >= 0 else "stray  ")
    return "  ".join(parts)
