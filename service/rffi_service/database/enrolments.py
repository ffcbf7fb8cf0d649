"""Enrolled bursts, and the cache of their fingerprints."""

import time
import uuid
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, and_, bindparam, func, insert, select, update

from rffi_inference.admission import Receipt
from rffi_inference.enrolment import Enrolment, StoredBurst, refingerprint
from rffi_inference.members import StoredEnrolment
from rffi_inference.model import Model, context_of
from rffi_matching.fingerprints import Dated
from rffi_radio.files.times import write_time
from rffi_radio.settings import RadioSettings
from rffi_service.database.addresses import read_addresses, set_addresses
from rffi_service.database.engine import Database
from rffi_service.database.events import Actor, record_change
from rffi_service.database.receipts import Attempt
from rffi_service.database.receivers import read_offsets
from rffi_service.database.tables import bursts, devices, enrolments, fingerprints

ENROLMENTS_AT_ONCE = 50

parse_settings = lru_cache(maxsize=1024)(RadioSettings.model_validate_json)


def device_exists(connection: Connection, device_id: str) -> bool:
    return connection.scalar(select(devices.c.device_id).where(devices.c.device_id == device_id)) is not None


def retire(connection: Connection, enrolment_ids: Collection[str]) -> None:
    """Stop counting these enrolments' bursts. The caller records the change."""
    # Their keys are let go, so that a repeat of one is judged afresh: its answer would no longer be true.
    retired = update(enrolments).values(retired=time.time(), idempotency_key=None)
    rows = [{"old": enrolment_id} for enrolment_id in enrolment_ids]
    connection.execute(retired.where(enrolments.c.enrolment_id == bindparam("old")), rows)


def add_enrolment(
    connection: Connection,
    actor: Actor,
    device_id: str,
    enrolment: Enrolment,
    checksum: str,
    forced: bool,
    attempt: Attempt | None,
    address: str | None,
    replaced: bool = False,
) -> Receipt:
    """Store the bursts with their fingerprints under the bundle `checksum`, creating the device if it is new.

    replaced: they retired the device's earlier radio.
    """
    now, enrolment_id, settings = time.time(), uuid.uuid4().hex, enrolment.settings
    if not device_exists(connection, device_id):
        device = {"device_id": device_id, "labels": {}, "revoked": False, "reference": False, "created": now}
        connection.execute(insert(devices), device)
    captured = min(burst.captured for burst in enrolment.bursts)
    summary = {
        "enrolment_id": enrolment_id,
        "protocol": settings.protocol,
        "bursts_used": len(enrolment.bursts),
        "forced": forced,
    }
    row = {
        "device_id": device_id,
        "settings": settings.model_dump_json(warnings=False),
        "created": now,
        "captured": captured,
        "receiver_offset_ppm": read_offsets(connection, settings.protocol).get(settings.receiver, 0.0),
        "bursts_skipped": enrolment.skipped,
        "idempotency_key": attempt and attempt.key,
        "request_digest": attempt and attempt.digest,
    }
    connection.execute(insert(enrolments), summary | row)
    connection.execute(
        insert(bursts),
        [{"enrolment_id": enrolment_id, "position": i, **one._asdict()} for i, one in enumerate(enrolment.bursts)],
    )
    _cache(connection, enrolment_id, checksum, enrolment.dated())
    if address:
        set_addresses(connection, device_id, {address, *read_addresses(connection, device_id)})
        summary["address"] = address
    record_change(
        connection, actor, "device_enrolled", device_id, **summary, replaced=replaced, captured_at=write_time(captured)
    )
    return Receipt(enrolment_id, len(enrolment.bursts), enrolment.skipped, replayed=False, replaced=replaced)


def note_repeat(
    connection: Connection, actor: Actor, device_id: str, enrolment: Enrolment, receipt: Receipt, address: str | None
) -> Receipt:
    """Record what an enrolment changed though all of its bursts were stored already: often nothing."""
    owned = read_addresses(connection, device_id)
    if address and address not in owned:
        set_addresses(connection, device_id, {address, *owned})
        record_change(connection, actor, "device_updated", device_id, addresses=sorted({address, *owned}))
    if receipt.replaced:
        details = {"enrolment_id": receipt.enrolment_id, "protocol": enrolment.settings.protocol, "bursts_used": 0}
        record_change(connection, actor, "device_enrolled", device_id, **details, forced=False, replaced=True)
    return receipt


def read_enrolments(
    connection: Connection, model: Model, only: Select[Any] | list[str] | None = None
) -> Iterator[StoredEnrolment]:
    """Yield the enrolments of `only` these devices, or of all: device by device, and each one's oldest first.

    One that was stored while the model was being changed is not in this model's cache, and is computed here.
    """
    query = _under(model).join_from(enrolments, devices).order_by(*enrolments.c["device_id", "created", "enrolment_id"])
    query = query.add_columns(
        *devices.c["device_id", "revoked", "reference"],
        *enrolments.c["receiver_offset_ppm", "forced", "retired"],
        *fingerprints.c["width", "data", "times"],
    )
    if only is not None:
        query = query.where(enrolments.c.device_id.in_(only))
    for row in connection.execute(query.execution_options(yield_per=ENROLMENTS_AT_ONCE)):
        if row.data is None:
            prints, times_s = _recompute(connection, model, row.enrolment_id, row.settings)
        else:
            prints = model.from_cache(np.frombuffer(row.data, "<f4").reshape(-1, row.width))
            times_s = np.frombuffer(row.times, "<f8")
        context = context_of(parse_settings(row.settings))
        if ppm := row.receiver_offset_ppm:
            prints = prints.without_drift(ppm, model.calibration.of(context.setting).carrier_hz)
        yield StoredEnrolment(
            device_id=row.device_id,
            revoked=row.revoked,
            reference=row.reference,
            context=context,
            fingerprints=prints,
            times_s=times_s,
            enrolment_id=row.enrolment_id,
            forced=row.forced,
            retired=row.retired,
        )


def fill_cache(database: Database, model: Model) -> None:
    """Fingerprint every enrolment that this model has not seen, without holding up other writers."""
    uncached = _under(model).where(fingerprints.c.checksum.is_(None))
    with database.read() as connection:
        missing = connection.execute(uncached).all()
    for first in range(0, len(missing), ENROLMENTS_AT_ONCE):
        with database.read() as connection:
            some = missing[first : first + ENROLMENTS_AT_ONCE]
            done = {row.enrolment_id: _recompute(connection, model, row.enrolment_id, row.settings) for row in some}
        with database.write() as connection:
            for enrolment_id, _ in connection.execute(uncached.where(enrolments.c.enrolment_id.in_(done))).all():
                _cache(connection, enrolment_id, model.checksum, done[enrolment_id])


def _under(model: Model) -> Select[*tuple[Any, ...]]:
    """The model's protocol's enrolments, joined to their cached fingerprints where there are any."""
    cached = and_(fingerprints.c.enrolment_id == enrolments.c.enrolment_id, fingerprints.c.checksum == model.checksum)
    query = select(enrolments.c.enrolment_id, enrolments.c.settings).outerjoin_from(enrolments, fingerprints, cached)
    return query.where(enrolments.c.protocol == model.protocol)


def _recompute(connection: Connection, model: Model, enrolment_id: str, settings: str) -> Dated:
    query = select(bursts.c.samples, bursts.c.frame, func.coalesce(bursts.c.captured, enrolments.c.created))
    query = query.join_from(bursts, enrolments).where(bursts.c.enrolment_id == enrolment_id).order_by(bursts.c.position)
    return refingerprint(model, list(map(StoredBurst._make, connection.execute(query))), parse_settings(settings))


def _cache(connection: Connection, enrolment_id: str, checksum: str, dated: Dated) -> None:
    rows, times_s = dated.fingerprints.rows.astype("<f4"), dated.times_s.astype("<f8")
    row = {"enrolment_id": enrolment_id, "checksum": checksum, "width": rows.shape[1]}
    connection.execute(insert(fingerprints), row | {"data": rows.tobytes(), "times": times_s.tobytes()})
