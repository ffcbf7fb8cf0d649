"""Webhook messages, from the commit that causes each until an endpoint takes it."""

import time
import uuid
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from rffi_radio.files.times import write_time
from rffi_service.database.watch_tables import outbox

KEEP_S, MOST_MESSAGES = 3 * 86400, 100_000


class Message(NamedTuple):
    change: int
    message_id: str
    tries: int
    body: str


def post(connection: Connection, change: int, kind: str, data: dict[str, Any]) -> None:
    """Whether or not this process knows of an endpoint, since another may."""
    now = time.time()
    body = orjson.dumps({"type": kind, "timestamp": write_time(now), "data": data}).decode()
    message = Message(change, f"msg_{uuid.uuid4().hex}", 0, body)
    connection.execute(insert(outbox), message._asdict() | {"created": now, "due": now})


def next_due(connection: Connection) -> Message | None:
    due = select(*outbox.c[Message._fields]).where(outbox.c.due <= time.time())
    row = connection.execute(due.order_by(outbox.c.due, outbox.c.change).limit(1)).first()
    return None if row is None else Message(*row)


def postpone(connection: Connection, message: Message, seconds: float) -> None:
    later = {"due": time.time() + seconds, "tries": message.tries + 1}
    connection.execute(update(outbox).filter_by(change=message.change).values(later))


def remove(connection: Connection, message: Message) -> None:
    connection.execute(delete(outbox).filter_by(change=message.change))


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(outbox)).scalar_one()


def prune_outbox(connection: Connection) -> int:
    """Return how many were given up."""
    surplus = select(outbox.c.change).order_by(outbox.c.change.desc()).offset(MOST_MESSAGES)
    return connection.execute(
        delete(outbox).where((outbox.c.created < time.time() - KEEP_S) | outbox.c.change.in_(surplus))
    ).rowcount
