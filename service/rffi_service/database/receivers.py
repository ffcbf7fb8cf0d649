"""Each receiver's common carrier offset, as tracked from reference devices."""

import time

from sqlalchemy import Connection, delete, false, insert, select

from rffi_service.database.events import advance
from rffi_service.database.tables import devices, enrolments, receiver_offsets


def read_offsets(connection: Connection, protocol: str) -> dict[str, float]:
    query = select(receiver_offsets).where(receiver_offsets.c.protocol == protocol)
    return {row.receiver: row.offset_ppm for row in connection.execute(query)}


def store_offset(connection: Connection, protocol: str, receiver: str, offset_ppm: float) -> None:
    place = {"protocol": protocol, "receiver": receiver}
    connection.execute(delete(receiver_offsets).filter_by(**place))
    connection.execute(insert(receiver_offsets), place | {"offset_ppm": offset_ppm, "updated": time.time()})
    forget_untracked_offsets(connection)
    advance(connection, revisions=1)


def forget_untracked_offsets(connection: Connection) -> None:
    """With no reference device left under a protocol, nothing could ever correct its offsets."""
    tracked = select(enrolments.c.protocol).join(devices).where(devices.c.reference, devices.c.revoked == false())
    connection.execute(delete(receiver_offsets).where(receiver_offsets.c.protocol.not_in(tracked)))
