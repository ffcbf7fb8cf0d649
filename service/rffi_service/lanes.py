"""One protocol's model together with the gallery that it fingerprinted, so that the two are never mixed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from rffi_matching.admission import check_identity
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context, Template, build_template
from rffi_service.database.addresses import read_owners
from rffi_service.database.engine import Database
from rffi_service.database.enrolments import (
    Attempt,
    Receipt,
    Sitting,
    add_enrolment,
    earlier_receipt,
    fill_cache,
    read_sittings,
)
from rffi_service.database.events import Actor, Mark, devices_changed_since, read_mark
from rffi_service.database.receivers import read_offsets
from rffi_store.enrolment import Enrolment
from rffi_store.model import Model, context_of


class Member(NamedTuple):
    templates: list[Template]
    revoked: bool
    reference: bool


class Lane(NamedTuple):
    """Immutable: a request uses one lane from start to end."""

    model: Model
    gallery: Gallery
    members: Mapping[str, Member]
    owners: Mapping[str, str]  # the device of each address
    offsets: Mapping[str, float]
    stranger_accept_rate: float
    mark: Mark

    @classmethod
    def load(cls, database: Database, model: Model, stranger_accept_rate: float) -> "Lane":
        fill_cache(database, model)
        with database.read() as connection:
            members = _members(read_sittings(connection, model))
            return cls._build(connection, model, members, read_owners(connection), stranger_accept_rate)

    def advanced(self, connection: Connection, mark: Mark) -> "Lane":
        """Return this lane as of `mark`, rebuilding the templates of changed devices alone."""
        if mark == self.mark:
            return self
        if not mark.follows(self.mark):
            members, owners = _members(read_sittings(connection, self.model)), read_owners(connection)
        else:
            changed = devices_changed_since(self.mark.revision)
            fresh = _members(read_sittings(connection, self.model, changed))
            names = set(connection.scalars(changed))
            stale = self.members.keys() & names
            owners = {address: name for address, name in self.owners.items() if name not in names}
            owners |= read_owners(connection, changed)
            if not fresh and not stale and read_offsets(connection, self.model.protocol) == self.offsets:
                return self._replace(mark=mark, owners=owners)
            members = {name: member for name, member in self.members.items() if name not in stale} | fresh
        return self._build(connection, self.model, members, owners, self.stranger_accept_rate)

    def enrol(
        self,
        connection: Connection,
        actor: Actor,
        device_id: str,
        enrolment: Enrolment,
        force: bool,
        attempt: Attempt | None,
        address: str | None = None,
    ) -> Receipt:
        """Store what was prepared against this lane, checking it again if another writer has changed the gallery."""
        if receipt := earlier_receipt(connection, attempt):
            return receipt
        if not force and (gallery := self.advanced(connection, read_mark(connection)).gallery) is not self.gallery:
            check_identity(gallery, context_of(enrolment.settings), device_id, enrolment.fingerprints)
        return add_enrolment(connection, actor, device_id, enrolment, self.model.checksum, force, attempt, address)

    @classmethod
    def _build(
        cls, connection: Connection, model: Model, members: dict[str, Member], owners: dict[str, str], rate: float
    ) -> "Lane":
        offsets = read_offsets(connection, model.protocol)
        gallery = Gallery(
            model.calibration,
            [template for member in members.values() for template in member.templates],
            revoked={name for name, member in members.items() if member.revoked},
            references={name for name, member in members.items() if member.reference},
            receiver_offsets=offsets,
            stranger_accept_rate=rate,
        )
        return cls(model, gallery, members, owners, offsets, rate, read_mark(connection))


def _members(sittings: Iterable[Sitting]) -> dict[str, Member]:
    groups: dict[tuple[str, Context], list[Sitting]] = defaultdict(list)
    for sitting in sittings:
        if len(sitting.fingerprints):
            groups[sitting.device_id, sitting.context].append(sitting)
    members: dict[str, Member] = {}
    for (device_id, context), group in groups.items():
        template = build_template(device_id, context, [s.fingerprints for s in group], [s.created for s in group])
        members.setdefault(device_id, Member([], group[0].revoked, group[0].reference)).templates.append(template)
    return members
