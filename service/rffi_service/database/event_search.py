"""Finding events in the audit trail and the verdict log."""

from collections.abc import Generator
from contextlib import closing
from datetime import datetime
from itertools import islice
from typing import Any, Literal, get_args

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter
from sqlalchemy import Connection, func, select

from rffi_inference.verdict import Verdict
from rffi_radio.checks.validation import NAME_PATTERN
from rffi_service.database import evidence
from rffi_service.database.addresses import Address
from rffi_service.database.events import VERDICT_KINDS, VERDICTS_PER_ROW, ChangeKind
from rffi_service.database.tables import events

_TIME = TypeAdapter(datetime)


class Sender(BaseModel, frozen=True):
    kind: Literal["stranger", "enrolled", "refused_radio", "near_miss", "unclear"] = Field(
        description="A radio that is not enrolled; another enrolled device; the device's revoked or replaced radio; "
        "perhaps the claimed device itself; or another radio, which may or may not be enrolled"
    )
    device_id: str | None = Field(default=None, description="Null for `stranger` and `unclear`")


class Event(BaseModel):
    id: int
    time: datetime = Field(description="For a verdict: when its first burst was captured")
    received_at: datetime = Field(description="By the service's clock, which retention goes by")
    kind: ChangeKind | Literal["verdict"]
    actor: str = Field(description="The name of the key that was used")
    request_id: str | None
    device_id: str | None = Field(description="For a verdict: the device that was claimed, accepted or is revoked")
    details: dict[str, Any]
    verdict: Verdict | None = Field(default=None, description="With its first 8 bursts; `details.bursts` sums up more")
    sender: Sender | None = Field(default=None, description="For a rejection: who sent it")


class EventFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: ChangeKind | Literal["verdict", "audit"] | None = Field(None, description="`audit` is all but verdicts")
    device_id: str | None = Field(None, pattern=NAME_PATTERN, max_length=128)
    address: Address | None = Field(None, description="The sender address that a decoded frame bore")
    decision: Literal["accept", "reject", "inconclusive"] | None = None
    reason: str | None = Field(None, pattern=r"^[a-z_]{1,32}$")
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    received_since: AwareDatetime | None = Field(None, description="A device's `created` leaves out its id's past")
    before: int | None = Field(None, ge=0, le=2**53, description="Only events with a lower id")
    after: int | None = Field(None, ge=0, le=2**53, description="Only events with a higher id; oldest come first")
    limit: int = Field(100, ge=1, le=1000)

    def admits(self, event: dict[str, Any]) -> bool:
        verdict = event.get("verdict", {})
        return (
            self.device_id in (None, event["device_id"])
            and self.address in (None, verdict.get("claimed_address"))
            and self.decision in (None, verdict.get("decision"))
            and self.reason in (None, verdict.get("reason"))
            and (self.since is None or event["time"] >= self.since.timestamp())
            and (self.until is None or event["time"] <= self.until.timestamp())
            and (self.received_since is None or _moment(event["received_at"]) >= self.received_since)
            and (self.before is None or event["id"] < self.before)
            and (self.after is None or event["id"] > self.after)
        )


def _moment(time_s: float) -> datetime:
    """Rounded to microseconds, as every time in an answer is."""
    return _TIME.validate_python(time_s)


def find_events(connection: Connection, wanted: EventFilter) -> list[Event]:
    """Newest first, or oldest first when following the log with `after`."""
    with closing(_candidates(connection, wanted)) as candidates:
        return [Event.model_validate(event) for event in islice(filter(wanted.admits, candidates), wanted.limit)]


def _candidates(connection: Connection, wanted: EventFilter) -> Generator[dict[str, Any], None, None]:
    """Yield, in order, the events of every row that may hold a match."""
    texts = [f'"{name}":"{value}"' for name in ("device_id", "decision", "reason") if (value := getattr(wanted, name))]
    texts += [f'"claimed_address":"{wanted.address}"'] if wanted.address else []
    query = select(events.c.event_id, events.c.lines)
    if wanted.device_id:
        anyones = evidence.NOT_ENROLLED
        query = query.where(func.coalesce(events.c.device_id, anyones).in_([anyones, wanted.device_id]))
    query = query.where(*(events.c.lines.contains(t, autoescape=True) for t in texts))
    if wanted.kind in ("audit", "verdict"):
        # By exclusion, so that the database walks the ids in order instead of sorting the rows of several kinds.
        query = query.where(events.c.kind.not_in(VERDICT_KINDS if wanted.kind == "audit" else get_args(ChangeKind)))
    elif wanted.kind:
        query = query.where(events.c.kind == wanted.kind)
    if wanted.since:
        query = query.where(func.coalesce(events.c.last_captured, events.c.last_time) >= wanted.since.timestamp())
    if wanted.until:
        query = query.where(func.coalesce(events.c.first_captured, events.c.first_time) <= wanted.until.timestamp())
    if wanted.received_since:
        query = query.where(events.c.last_time >= wanted.received_since.timestamp() - 1)
    if wanted.before is not None:
        query = query.where(events.c.event_id < wanted.before + VERDICTS_PER_ROW)
    if wanted.after is not None:
        query = query.where(events.c.event_id > wanted.after)
    step = -1 if wanted.after is None else 1
    query = query.order_by(events.c.event_id if step == 1 else events.c.event_id.desc())
    with connection.execute(query.execution_options(yield_per=16)) as rows:
        for last_id, text in rows:
            lines = text.split("\n")
            for event_id, line in list(enumerate(lines, last_id - len(lines) + 1))[::step]:
                if all(t in line for t in texts):
                    event = orjson.loads(line)
                    yield {"id": event_id, "received_at": event["time"], **event}
