"""What an enrolment answered, and the Idempotency-Key that gets a repeated request the same answer."""

import hashlib
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from rffi_inference.admission import Receipt
from rffi_radio.samples import Buffer
from rffi_radio.settings import RadioSettings
from rffi_service.database.tables import enrolments
from rffi_service.reporting.errors import Invalid


class Attempt(NamedTuple):
    """An Idempotency-Key, and the digest of the request that carried it."""

    key: str
    digest: str
    replace: bool


def request_digest(
    device_id: str, group: int | None, settings: RadioSettings, body: Buffer, address: str | None, replace: bool
) -> str:
    """`force` and `captured_at` are left out: a request that is repeated with others is still the same enrolment."""
    stated = settings.model_dump_json(exclude_defaults=True, warnings=False)
    digest = hashlib.sha256(f"{device_id} {group} {address} {'replace ' * replace}{stated}".encode())
    digest.update(body)
    return digest.hexdigest()


def earlier_receipt(connection: Connection, attempt: Attempt | None) -> Receipt | None:
    row = attempt and connection.execute(select(enrolments).where(enrolments.c.idempotency_key == attempt.key)).first()
    if not attempt or not row:
        return None
    if row.request_digest != attempt.digest:
        raise Invalid("Idempotency-Key", "already used for another device, body, settings or options")
    earlier_radio = exists().where(enrolments.c.device_id == row.device_id, enrolments.c.retired <= row.created)
    replaced = attempt.replace and bool(connection.scalar(select(earlier_radio)))
    return Receipt(row.enrolment_id, row.bursts_used, row.bursts_skipped, replayed=True, replaced=replaced)
