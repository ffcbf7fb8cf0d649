"""The first format."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("lineage", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(state, [{"lineage": uuid.uuid4().hex, "revision": 0, "last_event": 0}])
    op.create_table(
        "devices",
        sa.Column("device_id", sa.Text, primary_key=True),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("revoked", sa.Boolean, nullable=False),
        sa.Column("reference", sa.Boolean, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("last_seen", sa.Double),
        sa.Column("last_score", sa.Double),
        sa.Column("cfo_drift_hz", sa.Double),
    )
    op.create_table("addresses", sa.Column("address", sa.Text, primary_key=True), _device_id())
    op.create_table(
        "enrolments",
        sa.Column("enrolment_id", sa.Text, primary_key=True),
        _device_id(),
        sa.Column("protocol", sa.Text, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("receiver_offset_ppm", sa.Double, nullable=False),
        sa.Column("bursts_used", sa.Integer, nullable=False),
        sa.Column("bursts_skipped", sa.JSON, nullable=False),
        sa.Column("forced", sa.Boolean, nullable=False),
        sa.Column("idempotency_key", sa.Text, unique=True),
        sa.Column("request_digest", sa.Text),
    )
    op.create_table(
        "bursts",
        _enrolment_id(),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("samples", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "fingerprints",
        _enrolment_id(),
        sa.Column("checksum", sa.Text, primary_key=True),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "active_models",
        sa.Column("protocol", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("earlier", sa.JSON, nullable=False),
    )
    op.create_table(
        "receiver_offsets",
        sa.Column("protocol", sa.Text, primary_key=True),
        sa.Column("receiver", sa.Text, primary_key=True),
        sa.Column("offset_ppm", sa.Double, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("key_id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("revoked", sa.Double),
    )
    op.create_table(
        "events",
        sa.Column("event_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("first_time", sa.Double, nullable=False),
        sa.Column("last_time", sa.Double, nullable=False),
        sa.Column("revision", sa.BigInteger, index=True),
        sa.Column("device_id", sa.Text),
        sa.Column("lines", sa.Text, nullable=False),
        sa.Index("ix_events_kind", "kind", "event_id", "last_time"),
    )


def _device_id() -> sa.Column[str]:
    owner = sa.ForeignKey("devices.device_id", ondelete="CASCADE")
    return sa.Column("device_id", sa.Text, owner, nullable=False, index=True)


def _enrolment_id() -> sa.Column[str]:
    owner = sa.ForeignKey("enrolments.enrolment_id", ondelete="CASCADE")
    return sa.Column("enrolment_id", sa.Text, owner, primary_key=True)
