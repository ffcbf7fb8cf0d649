"""API keys. Only a key's SHA-256 is stored: it holds 256 random bits, so a slow hash would add nothing."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, insert, select, update

from rffi_radio.checks.validation import NAME_PATTERN
from rffi_service.database.events import Actor, record_change
from rffi_service.database.tables import keys
from rffi_service.reporting.errors import NotFound

Scope = Literal["identify", "enroll", "read", "addresses", "admin"]
LOOKUP_LENGTH = 16


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=NAME_PATTERN, max_length=128, description="Shown as the actor in events")
    scopes: list[Scope] = Field(min_length=1, max_length=5, description="`admin` includes the others")


class Key(KeyRequest):
    key_id: str
    created: datetime
    revoked: datetime | None


class Keys(BaseModel):
    keys: list[Key]


class NewKey(Key):
    key: str = Field(description="The secret; it is never shown again")


class Holder(NamedTuple):
    """What a key in force allows."""

    name: str
    scopes: frozenset[str]
    digest: str


class KeyRing:
    """The keys in force. Part of a digest finds the entry, and the whole is then compared in constant time."""

    def __init__(self, connection: Connection, admin_key: str | None) -> None:
        rows: Iterable[tuple[str, list[str], str]] = connection.execute(
            select(keys.c.name, keys.c.scopes, keys.c.digest).where(keys.c.revoked.is_(None))
        ).all()
        if admin_key:
            rows = [*rows, ("RFFI_ADMIN_KEY", ["admin"], digest_of(admin_key.encode()))]
        self._holders = {
            digest[:LOOKUP_LENGTH]: Holder(name, frozenset(get_args(Scope) if "admin" in scopes else scopes), digest)
            for name, scopes, digest in rows
        }

    def holder(self, secret: bytes) -> Holder | None:
        digest = digest_of(secret)
        holder = self._holders.get(digest[:LOOKUP_LENGTH])
        return holder if holder and hmac.compare_digest(holder.digest, digest) else None


def digest_of(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def new_secret() -> str:
    return f"rffi_{secrets.token_urlsafe(32)}"


def is_known(connection: Connection, secret: str) -> bool:
    return connection.scalar(select(keys.c.key_id).where(keys.c.digest == digest_of(secret.encode()))) is not None


def create_key(connection: Connection, actor: Actor, request: KeyRequest, secret: str | None = None) -> NewKey:
    secret = secret or new_secret()
    shown = {"key_id": secrets.token_hex(6), "name": request.name, "scopes": sorted(set(request.scopes))}
    row = shown | {"created": time.time(), "revoked": None}
    connection.execute(insert(keys), row | {"digest": digest_of(secret.encode())})
    record_change(connection, actor, "key_created", None, **shown)
    return NewKey.model_validate(row | {"key": secret})


def list_keys(connection: Connection) -> list[Key]:
    rows = connection.execute(select(*(keys.c[name] for name in Key.model_fields)).order_by(keys.c.created))
    return [Key.model_validate(row._asdict()) for row in rows]


def revoke_key(connection: Connection, actor: Actor, key_id: str) -> None:
    key = connection.execute(select(keys.c.name, keys.c.revoked).where(keys.c.key_id == key_id)).first()
    if key is None:
        raise NotFound("key_id", "no key has this id")
    if key.revoked is None:
        connection.execute(update(keys).where(keys.c.key_id == key_id).values(revoked=time.time()))
        record_change(connection, actor, "key_revoked", key_id=key_id, name=key.name)
