"""Transmitters that no enrolment knows, from their stored bursts. They are grouped afresh for each request."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from sqlalchemy import Connection

from rffi_inference.admission import Admission
from rffi_matching.decisions import Candidate
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.grouping import group_bursts
from rffi_radio.checks.validation import NAME_PATTERN
from rffi_service.database.enrolments import device_exists, read_enrolments
from rffi_service.database.events import Actor, read_mark
from rffi_service.database.heard import Kept, as_enrolment, by_context, change_bursts, enrol_kept, read_kept
from rffi_service.database.watch_tables import heard
from rffi_service.reporting.errors import NotFound
from rffi_service.state.recogniser import Recogniser

MOST_ADDRESSES = 16


class Stranger(BaseModel):
    id: int = Field(description="That of its earliest stored burst; the id of any of them names it")
    protocol: str
    receiver: str
    setting: str
    bursts: int = Field(description="That are stored")
    first_seen: datetime
    last_seen: datetime
    cfo_hz: float
    snr_db: float
    addresses: list[str] = Field(description="That its frames bore")
    spoofs: list[str] = Field(description="The devices that own any of those")
    nearest: Candidate | None = Field(description="The first candidate of its middling burst, by score")


class Group(NamedTuple):
    stranger: Stranger
    bursts: list[Kept]


class Adoption(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device_id: str = Field(pattern=NAME_PATTERN, max_length=128, description="Created if it is new")
    force: StrictBool = Field(default=False, description="Enrol despite a conflict")


def read_strangers(connection: Connection, known: Recogniser) -> list[Kept]:
    return read_kept(connection, known.model, heard.c.purpose == "stranger")


def recurring_strangers(known: Recogniser, stored: Sequence[Kept]) -> Iterator[Group]:
    """Group the bursts by transmitter, leaving out strays and any that the gallery knows, or has since come to."""
    for context, bursts in by_context(stored).items():
        prints = Fingerprints.join(one.fingerprint for one in bursts)
        matches = known.gallery.match(context, prints)
        still = np.flatnonzero([match.reason == "unknown_transmitter" for match in matches])
        groups = group_bursts(known.model.calibration.of(context.setting), prints[still])
        for group in range(groups.max(initial=-1) + 1):
            if len(rows := still[groups == group]) < 2:
                continue
            own = [bursts[row] for row in rows]
            firsts = sorted((c for row in rows for c in matches[row].candidates[:1]), key=lambda c: c["score"])
            addresses = sorted({one.address for one in own if one.address})
            stranger = Stranger(
                id=min(one.burst_id for one in own),
                protocol=known.model.protocol,
                **context._asdict(),
                bursts=len(own),
                first_seen=own[0].captured,
                last_seen=own[-1].captured,
                cfo_hz=np.median(prints.cfo_hz[rows]),
                snr_db=np.median(prints.snr_db[rows]),
                addresses=addresses[:MOST_ADDRESSES],
                spoofs=sorted(set(filter(None, map(known.owners.get, addresses))))[:MOST_ADDRESSES],
                nearest=firsts[len(firsts) // 2] if firsts else None,
            )
            yield Group(stranger, own)


def enrol_stranger(
    connection: Connection, actor: Actor, known: Recogniser, group: Group, request: Adoption
) -> list[str]:
    """With the checks of any enrolment. Return the enrolments' ids."""
    model, device_id = known.model, request.device_id
    bursts = read_kept(connection, model, heard.c.burst_id.in_([one.burst_id for one in group.bursts]))
    if not bursts:
        raise NotFound("id", "that stranger's bursts are no longer stored")
    whole, stored = as_enrolment(connection, bursts), list(read_enrolments(connection, model, [device_id]))
    plan = Admission(model, device_id, whole, request.force).plan(
        stored,
        lambda: known.advanced(connection, read_mark(connection)).gallery,
        exists=device_exists(connection, device_id),
    )
    new = set(map(id, plan.new.bursts))
    chosen = [one for one, burst in zip(bursts, whole.bursts, strict=True) if id(burst) in new]
    made = enrol_kept(connection, actor, model, device_id, chosen, forced=request.force)
    change_bursts(connection, [one.burst_id for one in bursts], None)
    return made
