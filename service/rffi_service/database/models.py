"""Which bundle is active for each protocol, and which came before it."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from rffi_service.database.events import Actor, ChangeKind, record_change
from rffi_service.database.tables import active_models, enrolments, fingerprints
from rffi_store.bundle import Bundle, BundleError
from rffi_store.store import ModelStore


class Active(NamedTuple):
    name: str
    checksum: str
    earlier: list[str]

    def open(self, store: ModelStore) -> Bundle:
        bundle = store.open(self.name)
        if bundle.checksum != self.checksum:
            raise BundleError(f"{self.name} in the model store is not the bundle that was promoted under that name")
        return bundle


def read_active(connection: Connection) -> dict[str, Active]:
    rows = connection.execute(select(active_models))
    return {row.protocol: Active(row.name, row.checksum, row.earlier) for row in rows}


def activate(connection: Connection, actor: Actor, bundle: Bundle, *, rolling_back: bool = False) -> None:
    """Switch models. Cached fingerprints are kept for this bundle and for the one it replaces."""
    replaced = read_active(connection).get(bundle.protocol)
    earlier: list[str] = []
    if replaced:
        if (replaced.name, replaced.checksum) == (bundle.name, bundle.checksum):
            return
        earlier = replaced.earlier[:-1] if rolling_back else [*replaced.earlier, replaced.name]
        theirs = select(enrolments.c.enrolment_id).where(enrolments.c.protocol == bundle.protocol)
        unused = fingerprints.c.checksum.not_in([bundle.checksum, replaced.checksum])
        connection.execute(delete(fingerprints).where(unused, fingerprints.c.enrolment_id.in_(theirs)))
        connection.execute(delete(active_models).where(active_models.c.protocol == bundle.protocol))
    model = {"protocol": bundle.protocol, "name": bundle.name, "checksum": bundle.checksum}
    connection.execute(insert(active_models), model | {"earlier": earlier})
    kind: ChangeKind = "model_rolled_back" if rolling_back else "model_promoted"
    record_change(connection, actor, kind, None, replaced=replaced.name if replaced else None, **model)
