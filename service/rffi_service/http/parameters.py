"""What a call that takes samples accepts beside them: the radio settings, and that call's own options."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import parse_qsl, unquote_plus

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rffi_radio.checks.validation import NAME_PATTERN
from rffi_radio.files.times import Timeline
from rffi_radio.settings import RadioSettings
from rffi_service.database.addresses import Address
from rffi_service.http.problems import Problem

MAX_QUERY_BYTES = 2048  # parsed queries are cached
CAPTURED_AT = re.compile(rb"(?:^|&)captured_at=([^&]*)")

DeviceId = Annotated[str, Field(pattern=NAME_PATTERN, max_length=128)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True)


class VerdictOptions(Options):
    classify: bool = Field(default=False, description="Add the model's own `classification`, which decides nothing")


class VerifyOptions(VerdictOptions):
    device_id: DeviceId = Field(description="The identity that the sender claims")


class ScanOptions(VerdictOptions):
    group: bool = Field(default=False, description="Add each burst's `group`: 0 is the busiest transmitter, -1 a stray")
    decode: bool = Field(default=False, description="Read each frame's sender address, and verify against its owner")
    claimed_addresses: str | None = Field(
        default=None,
        description="In place of `decode`, with `packet_samples`: each packet's address, or `-`, with commas between",
    )
    frame_counters: str | None = Field(
        default=None, pattern=r"^(-|[0-9]{1,10})(,(-|[0-9]{1,10}))*$", description="Beside those: a number or `-` each"
    )


class EnrollOptions(Options):
    device_id: DeviceId = Field(description="Created if it is new")
    force: bool = Field(default=False, description="Enrol despite a conflict. Needs `admin` if the device exists")
    replace: bool = Field(default=False, description="The device has a new radio: refuse the old one. Needs `admin`")
    group: int | None = Field(default=None, ge=0, description="Enrol only this transmitter, as `/scan` numbers them")
    address: Address | None = Field(default=None, description="A MAC address, DevAddr or DevEUI that the device owns")


Kind = TypeVar("Kind", bound=Options)


def _check_length(query: bytes) -> None:
    if len(query) > MAX_QUERY_BYTES:
        raise Problem(422, "query", f"over {MAX_QUERY_BYTES} bytes")


def query_values(query: bytes) -> dict[str, Any]:
    _check_length(query)
    return merged(parse_qsl(query.decode("latin-1")))


def merged(*sources: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Join settings from the query and the body. One that is given twice must agree with itself."""
    values: dict[str, Any] = {}
    for source in sources:
        for name, value in source:
            if value is not None and not _same(values.setdefault(name, value), value):
                raise Problem(422, name, "given twice, with different values")
    return values


def split(values: Mapping[str, Any], kind: type[Kind]) -> tuple[dict[str, Any], Kind]:
    """Return the radio settings as they were given, and the validated options."""
    try:
        options = kind.model_validate(values)
    except ValidationError as error:
        raise Problem.invalid(error) from None
    return {name: value for name, value in values.items() if name not in kind.model_fields}, options


def stated_timeline(captured_at: object, settings: RadioSettings) -> Timeline | None:
    return None if captured_at is None else Timeline.stated(captured_at, settings.sample_rate)


def parse_query(query: bytes, kind: type[Kind]) -> tuple[RadioSettings, Kind, Timeline | None]:
    if b"captured_at=" not in query:
        return cast("tuple[RadioSettings, Kind, None]", _parse_query(query, kind))
    # The time is new in every request, so it is kept out of the cache's key.
    _check_length(query)
    times = merged(("captured_at", unquote_plus(text.decode("latin-1"))) for text in CAPTURED_AT.findall(query) if text)
    settings, options, _ = _parse_query(CAPTURED_AT.sub(b"", query), kind)
    return settings, cast(Kind, options), stated_timeline(times.get("captured_at"), settings)


@lru_cache(maxsize=4096)
def _parse_query(query: bytes, kind: type[Options]) -> tuple[RadioSettings, Options, None]:
    given, options = split(query_values(query), kind)
    return _parse_settings(tuple(given.items())), options, None


@lru_cache(maxsize=1024)
def _parse_settings(given: tuple[tuple[str, str], ...]) -> RadioSettings:
    """Cached apart, since `/verify` brings a new query for each device but the same few settings."""
    return RadioSettings.parse(dict(given))


def _same(first: Any, second: Any) -> bool:
    try:
        return first == second or float(first) == float(second)
    except (TypeError, ValueError):
        return False
