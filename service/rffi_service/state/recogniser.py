"""One protocol's model together with the gallery that it fingerprinted, so that the two are never mixed."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from rffi_inference.members import Member, gallery_of, members_of
from rffi_inference.model import Model
from rffi_matching.gallery import Gallery
from rffi_radio.streams.memory import return_freed_memory
from rffi_service.database.addresses import read_owners
from rffi_service.database.engine import Database
from rffi_service.database.enrolments import fill_cache, read_enrolments
from rffi_service.database.events import Mark, devices_changed_since, read_mark
from rffi_service.database.receivers import read_offsets


class Recogniser(NamedTuple):
    """Immutable: a request uses one recogniser from start to end."""

    model: Model
    gallery: Gallery
    members: Mapping[str, Member]
    owners: Mapping[str, str]  # the device of each address
    offsets: Mapping[str, float]
    stranger_accept_rate: float
    mark: Mark

    @classmethod
    def load(cls, database: Database, model: Model, stranger_accept_rate: float) -> "Recogniser":
        fill_cache(database, model)
        with database.read() as connection:
            members = members_of(model, read_enrolments(connection, model))
            loaded = cls._build(connection, model, members, read_owners(connection), stranger_accept_rate)
        return_freed_memory()
        return loaded

    def advanced(self, connection: Connection, mark: Mark, *, relearn: bool = True) -> "Recogniser":
        """Return this recogniser as of `mark`, rebuilding the templates of changed devices alone.

        relearn: if false, its gallery may be `outdated`. A restored database's fleet is always learned at once.
        """
        if mark == self.mark:
            return self
        if not mark.follows(self.mark):
            members, owners = members_of(self.model, read_enrolments(connection, self.model)), read_owners(connection)
            relearn = True
        else:
            changed = devices_changed_since(self.mark.revision)
            fresh = members_of(self.model, read_enrolments(connection, self.model, changed))
            names = set(connection.scalars(changed))
            stale = self.members.keys() & names
            owners = {address: name for address, name in self.owners.items() if name not in names}
            owners |= read_owners(connection, changed)
            if not fresh and not stale and read_offsets(connection, self.model.protocol) == self.offsets:
                return self._replace(mark=mark, owners=owners)
            members = {name: member for name, member in self.members.items() if name not in stale} | fresh
        return self._build(connection, self.model, members, owners, self.stranger_accept_rate, self.gallery, relearn)

    @classmethod
    def _build(
        cls,
        connection: Connection,
        model: Model,
        members: dict[str, Member],
        owners: dict[str, str],
        rate: float,
        earlier: Gallery | None = None,
        relearn: bool = True,
    ) -> "Recogniser":
        offsets = read_offsets(connection, model.protocol)
        gallery = gallery_of(model, members, offsets, rate, earlier, relearn)
        return cls(model, gallery, members, owners, offsets, rate, read_mark(connection))
