"""Bursts of traffic that are kept for a while. Like an enrolled burst, each is a preamble and a frame's fit."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from rffi_inference.enrolment import Enrolment, StoredBurst, refingerprint
from rffi_inference.model import Model, context_of
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.templates import Context
from rffi_radio.settings import RadioSettings
from rffi_service.config import MEGABYTE
from rffi_service.database.enrolments import add_enrolment, parse_settings
from rffi_service.database.events import Actor
from rffi_service.database.tables import state
from rffi_service.database.watch_tables import heard

MOST_STRANGER_BYTES = 256 * MEGABYTE
IDS_PER_QUERY = 5000

Row = dict[str, Any]


class Kept(NamedTuple):
    burst_id: int
    device_id: str | None
    address: str | None
    settings: RadioSettings
    captured: float
    fingerprint: Fingerprints  # one row
    recomputed: bool  # it had been stored under another model


@lru_cache(maxsize=1024)
def settings_text(settings: RadioSettings) -> str:
    return settings.but(packet_samples=None).model_dump_json(warnings=False)


def take_ids(connection: Connection, count: int) -> range:
    """Numbers that have not been given before."""
    connection.execute(update(state).values(last_burst=state.c.last_burst + count))
    last = connection.execute(select(state.c.last_burst)).scalar_one()
    return range(last - count + 1, last + 1)


def keep(connection: Connection, rows: Sequence[Row]) -> None:
    if rows:
        connection.execute(insert(heard), [{"device_id": None, "learner": None} | row for row in rows])


def as_bytes(fingerprint: Fingerprints) -> bytes:
    return fingerprint.rows.astype("<f4").tobytes()


def from_bytes(rows: Sequence[bytes]) -> Fingerprints:
    return Fingerprints(np.frombuffer(bytearray().join(rows), "<f4").reshape(len(rows), -1))


def read_kept(connection: Connection, model: Model, *conditions: ColumnElement[bool], bare: bool = False) -> list[Kept]:
    """Those that have samples, in order of capture, as this model sees them. bare: those with only a fingerprint."""
    form = heard.c.samples.is_(None) & (heard.c.checksum == model.checksum) if bare else heard.c.samples.is_not(None)
    columns = heard.c["burst_id", "device_id", "address", "settings", "captured", "checksum", "fingerprint"]
    query = select(*columns).where(*conditions, heard.c.protocol == model.protocol, form)
    kept = []
    for row in connection.execute(query.order_by(heard.c.captured, heard.c.burst_id)).all():
        settings, stale = parse_settings(row.settings), row.checksum != model.checksum
        if stale:
            prints = refingerprint(model, read_stored(connection, [row.burst_id]), settings).fingerprints
        else:
            prints = from_bytes([row.fingerprint])
        if len(prints):
            kept.append(Kept(row.burst_id, row.device_id, row.address, settings, row.captured, prints, stale))
    return kept


def by_context(bursts: Iterable[Kept]) -> dict[Context, list[Kept]]:
    grouped = defaultdict(list)
    for one in bursts:
        grouped[context_of(one.settings)].append(one)
    return grouped


def store_fingerprints(connection: Connection, model: Model, bursts: Iterable[Kept]) -> None:
    if rows := [{"own": one.burst_id, "fingerprint": as_bytes(one.fingerprint)} for one in bursts if one.recomputed]:
        own = update(heard).where(heard.c.burst_id == bindparam("own"))
        connection.execute(own, [row | {"checksum": model.checksum} for row in rows])


def read_stored(connection: Connection, burst_ids: Sequence[int]) -> list[StoredBurst]:
    query = select(*heard.c["burst_id", "samples", "frame", "captured"]).where(heard.c.burst_id.in_(burst_ids))
    found = {burst_id: StoredBurst(*rest) for burst_id, *rest in connection.execute(query)}
    return [found[burst_id] for burst_id in burst_ids]


def as_enrolment(connection: Connection, bursts: Sequence[Kept]) -> Enrolment:
    """Under the settings of the first, which are right for the rest only as far as their receiver and family go."""
    stored = read_stored(connection, [one.burst_id for one in bursts])
    return Enrolment(stored, Fingerprints.join(one.fingerprint for one in bursts), bursts[0].settings, {})


def enrol_kept(
    connection: Connection, actor: Actor, model: Model, device_id: str, bursts: Iterable[Kept], **flags: bool
) -> list[str]:
    """Make an enrolment for each set of radio settings among them, and return the ids. flags: `forced`, `replaced`."""
    alike = defaultdict(list)
    for one in bursts:
        alike[one.settings].append(one)
    forced, replaced = flags.get("forced", False), flags.get("replaced", False)
    return [
        add_enrolment(
            connection, actor, device_id, as_enrolment(connection, group), model.checksum, forced, None, None, replaced
        ).enrolment_id
        for group in alike.values()
    ]


def change_bursts(connection: Connection, burst_ids: Sequence[int], values: Row | None) -> None:
    """Set these values, or with None delete the rows. A burst that an incident holds is left as it is."""
    for first in range(0, len(burst_ids), IDS_PER_QUERY):
        # Not `incident_id IS NULL`, for which SQLite would walk that column's index.
        free = (
            heard.c.burst_id.in_(burst_ids[first : first + IDS_PER_QUERY]),
            func.coalesce(heard.c.incident_id, 0) == 0,
        )
        connection.execute((update(heard).values(values) if values else delete(heard)).where(*free))


def erase_bursts(connection: Connection, burst_ids: Sequence[int]) -> None:
    """Even those that an incident holds."""
    for first in range(0, len(burst_ids), IDS_PER_QUERY):
        connection.execute(delete(heard).where(heard.c.burst_id.in_(burst_ids[first : first + IDS_PER_QUERY])))


def prune_heard(connection: Connection, most_strangers: int, keep_days: float) -> None:
    """Keep the strangers' latest bursts, and no samples past their time but an incident's and a learning period's."""
    strangers = select(heard.c.burst_id, func.length(heard.c.samples)).where(heard.c.purpose == "stranger")
    rows = sorted(connection.execute(strangers).all(), reverse=True)
    fitting = np.searchsorted(np.cumsum([size for _, size in rows]), MOST_STRANGER_BYTES, side="right")
    change_bursts(connection, [burst_id for burst_id, _ in rows[min(most_strangers, int(fitting)) :]], None)
    # Ids rise with arrival, so the search ends at the first burst that is young enough.
    young = select(heard.c.burst_id).where(heard.c.received >= time.time() - keep_days * 86400)
    first_young = connection.scalar(young.order_by(heard.c.burst_id).limit(1)) or 2**62
    old = select(heard.c.burst_id).where(heard.c.burst_id < first_young, heard.c.purpose != "learning")
    change_bursts(connection, connection.scalars(old).all(), None)
