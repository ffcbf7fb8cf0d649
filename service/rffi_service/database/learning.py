"""Learning periods: the devices that one lists, and how far it has come."""

import time
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import Connection, delete, insert, select, update

from rffi_radio.checks.validation import NAME_PATTERN
from rffi_service.database.addresses import MOST_ADDRESSES, Address, check_free, read_owners
from rffi_service.database.devices import Labels
from rffi_service.database.events import Actor, record_change
from rffi_service.database.watch_tables import heard, learners, learning
from rffi_service.reporting.errors import Conflict, Invalid, NotFound

MOST_LISTED, MOST_DAYS = 20_000, 30

PeriodState = Literal["listening", "enrolling", "finished", "cancelled"]
LearnerState = Literal["listening", "enrolled", "flagged", "too_few", "unheard"]
UNDER_WAY: tuple[PeriodState, ...] = ("listening", "enrolling")


class Listed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device_id: Annotated[str, Field(pattern=NAME_PATTERN, max_length=128)] | None = Field(
        default=None, description="By default the owner of one of the addresses, or else the first of them"
    )
    addresses: list[Address] = Field(min_length=1, max_length=MOST_ADDRESSES)
    labels: Labels = Field(default={}, max_length=32)


class Inventory(BaseModel):
    model_config = ConfigDict(extra="forbid")

    days: float = Field(gt=0, le=MOST_DAYS, description="Of traffic, by its capture times; or by the clock, if sooner")
    devices: list[Listed] = Field(min_length=1, max_length=MOST_LISTED)

    @model_validator(mode="after")
    def _no_address_twice(self) -> Self:
        listed = [address for device in self.devices for address in set(device.addresses)]
        if len(set(listed)) < len(listed):
            raise ValueError("an address is listed for two devices")
        return self


class Learner(BaseModel):
    device_id: str
    state: LearnerState
    reason: str | None = Field(description="Why it was not enrolled")
    addresses: list[str]
    bursts: int = Field(description="Held so far, from all receivers")


class Period(BaseModel):
    state: PeriodState
    days: float
    started_at: datetime
    ends_by: datetime = Field(description="A replayed archive ends it sooner")
    ended_at: datetime | None
    progress: float = Field(description="From 0 to 1")
    heard: int = Field(description="How many of the devices have been")
    devices: list[Learner]


def read_period(connection: Connection) -> Period:
    period = connection.execute(select(learning)).first()
    if period is None:
        raise NotFound("learning", "no learning period has been opened")
    rows = connection.execute(select(*learners.c[*Learner.model_fields, "progress_s"]).order_by("device_id")).all()
    length_s = period.days * 86400
    passed_s = max([time.time() - period.created, *(row.progress_s for row in rows)])
    return Period(
        state=period.state,
        days=period.days,
        started_at=period.created,
        ends_by=period.created + length_s,
        ended_at=period.ended,
        progress=round(min(1.0, passed_s / length_s), 4) if period.state == "listening" else 1.0,
        heard=sum(row.bursts > 0 for row in rows),
        devices=[Learner.model_validate(row._asdict()) for row in rows],
    )


def read_listed(connection: Connection) -> dict[str, str]:
    """The device of each address that is being listened for."""
    if connection.scalar(select(learning.c.state)) != "listening":
        return {}
    rows = connection.execute(select(learners.c.device_id, learners.c.addresses))
    return {address: device_id for device_id, addresses in rows for address in addresses}


def open_period(connection: Connection, actor: Actor, inventory: Inventory) -> None:
    """The same request again changes nothing."""
    owners, wanted, labels = read_owners(connection), dict[str, set[str]](), dict[str, dict[str, str]]()
    for one in inventory.devices:
        device_id = one.device_id or next(filter(None, map(owners.get, one.addresses)), one.addresses[0])
        for address in one.addresses:
            check_free(address, owners.get(address), device_id)
        wanted.setdefault(device_id, set()).update(one.addresses)
        labels.setdefault(device_id, {}).update(one.labels)
    if any(len(addresses) > MOST_ADDRESSES for addresses in wanted.values()):
        raise Invalid("addresses", f"a device owns at most {MOST_ADDRESSES}")
    if current := connection.execute(select(learning).where(learning.c.state.in_(UNDER_WAY))).first():
        listed = {address: device_id for device_id, addresses in wanted.items() for address in addresses}
        if (current.days, read_listed(connection)) == (inventory.days, listed):
            return
        raise Conflict("learning", "another period is under way: finish it or cancel it first")
    connection.execute(delete(learning))
    connection.execute(delete(learners))
    period = {"created": time.time(), "days": inventory.days, "actor": actor.name, "leased": 0, "spans": {}}
    connection.execute(insert(learning), period | {"state": "listening"})
    blank = {"state": "listening", "bursts": 0, "progress_s": 0, "gap_s": 0, "counts": {}}
    rows = [
        blank | {"device_id": name, "addresses": sorted(own), "labels": labels[name]} for name, own in wanted.items()
    ]
    connection.execute(insert(learners), rows)
    record_change(connection, actor, "learning_started", days=inventory.days, devices=len(rows))


def stop_listening(connection: Connection, actor: Actor) -> None:
    """Go on to enrol what has been heard."""
    if connection.execute(update(learning).filter_by(state="listening").values(state="enrolling")).rowcount:
        record_change(connection, actor, "learning_updated", state="enrolling")


def end_period(connection: Connection, actor: Actor, state: Literal["finished", "cancelled"]) -> None:
    """Whatever is still held is erased."""
    ended = update(learning).where(learning.c.state.in_(UNDER_WAY)).values(state=state, ended=time.time())
    if connection.execute(ended).rowcount:
        connection.execute(delete(heard).filter_by(purpose="learning"))
        connection.execute(update(learners).values(counts={}))
        record_change(connection, actor, "learning_ended", state=state)
