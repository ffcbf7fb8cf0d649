"""Moving an address between devices in one step, as a network server does when a device joins."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select, update

from rffi_radio.protocols.addresses import DEV_ADDR_BYTES, DEV_EUI_BYTES
from rffi_service.database.addresses import Address, read_addresses, set_addresses
from rffi_service.database.events import Actor, record_change
from rffi_service.database.incident_records import OTHER_RADIO
from rffi_service.database.incidents import forget_track, live_incidents, resolve
from rffi_service.database.learning import read_listed
from rffi_service.database.tables import addresses
from rffi_service.database.watch_tables import learners, tracks
from rffi_service.reporting.errors import Invalid


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid")

    address: Address = Field(description="The one that moves, such as a DevAddr")
    to: Address | None = Field(description="A lasting address of the device that has it now, such as its DevEUI")


class Moved(BaseModel):
    device_id: str | None = Field(description="Its owner now; null if no device has the lasting address")
    taken_from: str | None


def move_address(connection: Connection, actor: Actor, move: Move) -> Moved:
    """The new owner loses its other addresses of that kind. Devices that are being learned count as owners."""
    if len(move.address) != 2 * DEV_ADDR_BYTES:
        raise Invalid("address", "only a DevAddr can move")
    if move.to and len(move.to) != 2 * DEV_EUI_BYTES:
        raise Invalid("to", "must be a DevEUI, or null")
    listed = read_listed(connection)
    enrolled: dict[str, str] = dict(
        connection.execute(select(addresses).where(addresses.c.address.in_([move.address, move.to]))).all()
    )
    former, owner = ((listed | enrolled).get(address or "") for address in (move.address, move.to))

    def after(device_id: str, own: list[str]) -> list[str]:
        if device_id != owner:
            return [address for address in own if address != move.address]
        return sorted([move.address, *(address for address in own if len(address) != len(move.address))])

    for device_id in dict.fromkeys(filter(None, (former, owner))):
        if (own := read_addresses(connection, device_id)) and (wanted := after(device_id, own)) != own:
            set_addresses(connection, device_id, wanted)
            record_change(connection, actor, "device_updated", device_id, addresses=wanted)
        if device_id in listed.values():
            own = connection.execute(select(learners.c.addresses).filter_by(device_id=device_id)).scalar_one()
            if (wanted := after(device_id, own)) != own:
                connection.execute(update(learners).filter_by(device_id=device_id).values(addresses=wanted))
                record_change(connection, actor, "learning_updated", learner=device_id, addresses=wanted)
    if former and former != owner:
        _clear_of_blame(connection, former, move.address, explained=owner is not None)
    return Moved(device_id=owner, taken_from=None if former == owner else former)


def _clear_of_blame(connection: Connection, device_id: str, address: str, *, explained: bool) -> None:
    """The news comes after the new owner's first frames, which were held against the former one.

    An incident in which the former owner still used the address was an attack, and stays. So does any, unless it
    is `explained`: the address has gone to a known device.
    """
    blamed = [one for one in live_incidents(connection, OTHER_RADIO, [device_id]) if one.addresses == [address]]
    if any(one.owner_heard or not explained for one in blamed):
        return
    for incident in blamed:
        resolve(connection, incident, "readdressed")
    for protocol in connection.scalars(select(tracks.c.protocol).filter_by(device_id=device_id)).all():
        forget_track(connection, device_id, protocol)
