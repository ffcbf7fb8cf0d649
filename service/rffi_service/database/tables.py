"""The schema. Times are Unix seconds. No id comes from a sequence, so rows copy between databases as they are."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

# The Alembic revision that these tables match.
FORMAT_VERSION = "3"

metadata = MetaData()

# One row. `revision` rises with every change that a worker must follow; `lineage` changes when a backup is restored.
state = Table(
    "state",
    metadata,
    Column("lineage", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("last_event", BigInteger, nullable=False),
    Column("last_burst", BigInteger, nullable=False, server_default="0"),  # of those in `watch_tables.heard`
)

devices = Table(
    "devices",
    metadata,
    Column("device_id", Text, primary_key=True),
    Column("labels", JSON, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("reference", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("last_seen", Double),
    Column("last_score", Double),
    Column("cfo_drift_hz", Double),
)

addresses = Table(
    "addresses",
    metadata,
    Column("address", Text, primary_key=True),
    Column("device_id", ForeignKey("devices.device_id", ondelete="CASCADE"), nullable=False, index=True),
)

enrolments = Table(
    "enrolments",
    metadata,
    Column("enrolment_id", Text, primary_key=True),
    Column("device_id", ForeignKey("devices.device_id", ondelete="CASCADE"), nullable=False, index=True),
    Column("protocol", Text, nullable=False),
    Column("settings", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("receiver_offset_ppm", Double, nullable=False),  # as tracked at the time
    Column("bursts_used", Integer, nullable=False),
    Column("bursts_skipped", JSON, nullable=False),
    Column("forced", Boolean, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("request_digest", Text),
    Column("retired", Double),  # when its radio was replaced; all that one replacement retires have the same time
    Column("captured", Double),  # its earliest burst's time; null from format 1
)

# The truth: each burst's preamble as received, in its enrolment's datatype, and the fit of the rest of its frame.
bursts = Table(
    "bursts",
    metadata,
    Column("enrolment_id", ForeignKey("enrolments.enrolment_id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("samples", LargeBinary, nullable=False),
    Column("frame", LargeBinary),
    Column("captured", Double),  # null from format 1, whose bursts are dated by their enrolment's `created`
)

# A cache: an enrolment's fingerprints under one bundle, as little-endian float32 rows of `width` values,
# and the capture time of each row's burst as little-endian float64.
fingerprints = Table(
    "fingerprints",
    metadata,
    Column("enrolment_id", ForeignKey("enrolments.enrolment_id", ondelete="CASCADE"), primary_key=True),
    Column("checksum", Text, primary_key=True),
    Column("width", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("times", LargeBinary, nullable=False),
)

# `earlier` lists the bundles that rollbacks return to, latest last.
active_models = Table(
    "active_models",
    metadata,
    Column("protocol", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("earlier", JSON, nullable=False),
)

receiver_offsets = Table(
    "receiver_offsets",
    metadata,
    Column("protocol", Text, primary_key=True),
    Column("receiver", Text, primary_key=True),
    Column("offset_ppm", Double, nullable=False),
    Column("updated", Double, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("scopes", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)

# `lines` holds one JSON object per event, and `event_id` numbers the last. A change is a row of its own, with the
# revision it made. Verdicts share rows, because a row each would cost a tenth of an identification;
# only those that evidence.py keeps from a pruned row get their own. The first and last times are of arrival, which
# retention goes by. Searches go by the captured times, where a row has them.
events = Table(
    "events",
    metadata,
    Column("event_id", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("first_time", Double, nullable=False),
    Column("last_time", Double, nullable=False),
    Column("revision", BigInteger, index=True),
    Column("device_id", Text),
    Column("lines", Text, nullable=False),
    Column("first_captured", Double),
    Column("last_captured", Double),
    Index("ix_events_kind", "kind", "event_id", "last_time"),
    Index("ix_events_device", "device_id", "kind", "event_id"),
)
