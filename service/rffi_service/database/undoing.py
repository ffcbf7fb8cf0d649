"""Taking enrolments back. That never lets a revoked or replaced radio go unrecognised."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select, update

from rffi_service.database.devices import get_device, list_enrolments
from rffi_service.database.events import Actor, record_change
from rffi_service.database.incidents import forget_track
from rffi_service.database.tables import enrolments
from rffi_service.reporting.errors import Conflict, NotFound


def undo_enrolment(connection: Connection, actor: Actor, device_id: str, enrolment_id: str) -> None:
    if enrolment_id not in {one["enrolment_id"] for one in list_enrolments(connection, device_id)}:
        raise NotFound("enrolment_id", f"{device_id} has no such enrolment")
    remove_enrolments(connection, device_id, [enrolment_id])
    record_change(connection, actor, "enrolment_undone", device_id, enrolment_ids=[enrolment_id])


def remove_enrolments(connection: Connection, device_id: str, enrolment_ids: Collection[str]) -> None:
    """Erase them with their samples. The caller records the change."""
    own = list_enrolments(connection, device_id)
    removed = [one for one in own if one["enrolment_id"] in enrolment_ids]
    if get_device(connection, device_id)["revoked"] or any(one["retired"] for one in removed):
        raise Conflict("enrolment_id", "its bursts are what a revoked or replaced radio is recognised by")
    if len(removed) == len(own):
        raise Conflict("enrolment_id", f"it is all that {device_id} has: delete the device instead")
    connection.execute(
        delete(enrolments).filter_by(device_id=device_id).where(enrolments.c.enrolment_id.in_(enrolment_ids))
    )
    for protocol in {one["protocol"] for one in removed}:
        forget_track(connection, device_id, protocol)


def reinstate_enrolments(
    connection: Connection, device_id: str, retired: Collection[str], new: Collection[str]
) -> None:
    """Take back a replacement that retired these in favour of the `new` ones, if nothing has been built on it."""
    if not retired:
        return
    own, column = enrolments.c.device_id == device_id, enrolments.c
    protocols = select(column.protocol).where(own, column.enrolment_id.in_(retired))
    counting = select(column.enrolment_id).where(own, column.protocol.in_(protocols), column.retired.is_(None))
    if set(connection.scalars(counting)) - set(new):
        raise Conflict("state", f"{device_id} has been enrolled again since: undo those enrolments first")
    connection.execute(update(enrolments).where(own, column.enrolment_id.in_(retired)).values(retired=None))
