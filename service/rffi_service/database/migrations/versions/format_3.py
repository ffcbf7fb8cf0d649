"""Adds incidents, the traffic that they rest on, webhooks and learning periods."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("state", sa.Column("last_burst", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "heard",
        _number("burst_id"),
        *_needed(sa.Text, "purpose"),
        sa.Column("device_id", sa.Text, _device(), index=True),
        sa.Column("incident_id", sa.BigInteger, index=True),
        sa.Column("learner", sa.Text, index=True),
        sa.Column("address", sa.Text),
        *_needed(sa.Text, "protocol", "receiver"),
        *_needed(sa.Double, "captured", "received"),
        *_needed(sa.Text, "settings", "checksum"),
        *_needed(sa.LargeBinary, "fingerprint"),
        sa.Column("frame", sa.LargeBinary),
        sa.Column("samples", sa.LargeBinary),
        sa.Index("ix_heard_purpose", "purpose", "receiver", "captured"),
    )
    op.create_table(
        "tracks",
        sa.Column("device_id", sa.Text, _device(), primary_key=True),
        sa.Column("protocol", sa.Text, primary_key=True),
        *_needed(sa.Text, "document"),
    )
    op.create_table(
        "device_presence",
        sa.Column("device_id", sa.Text, _device(), primary_key=True),
        *_needed(sa.Text, "receiver"),
        *_needed(sa.Double, "snr_db"),
        sa.Column("due", sa.Double, index=True),
        *_needed(sa.JSON, "cadence"),
    )
    op.create_table(
        "receiver_presence",
        sa.Column("receiver", sa.Text, primary_key=True),
        *_needed(sa.BigInteger, "bursts"),
        *_needed(sa.Double, "received"),
        *_needed(sa.JSON, "cadence"),
        sa.Column("steps", sa.Text),
    )
    op.create_table(
        "incidents",
        _number("incident_id"),
        sa.Column("change", sa.BigInteger, nullable=False, index=True),
        *_needed(sa.Text, "kind"),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("device_id", sa.Text, index=True),
        sa.Column("receiver", sa.Text, index=True),
        *_needed(sa.Double, "opened", "written"),
        *_needed(sa.Text, "document", "trail"),
    )
    op.create_table(
        "outbox",
        _number("change"),
        *_needed(sa.Text, "message_id"),
        *_needed(sa.Double, "created"),
        sa.Column("due", sa.Double, nullable=False, index=True),
        *_needed(sa.Integer, "tries"),
        *_needed(sa.Text, "body"),
    )
    op.create_table(
        "learning",
        sa.Column("created", sa.Double, primary_key=True),
        *_needed(sa.Double, "days", "leased"),
        *_needed(sa.Text, "actor", "state"),
        sa.Column("ended", sa.Double),
        *_needed(sa.JSON, "spans"),
    )
    op.create_table(
        "learners",
        sa.Column("device_id", sa.Text, primary_key=True),
        *_needed(sa.Text, "state"),
        sa.Column("reason", sa.Text),
        *_needed(sa.JSON, "labels", "addresses", "counts"),
        *_needed(sa.Integer, "bursts"),
        *_needed(sa.Double, "progress_s", "gap_s"),
    )


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


def _needed(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _device() -> sa.ForeignKey:
    return sa.ForeignKey("devices.device_id", ondelete="CASCADE")
