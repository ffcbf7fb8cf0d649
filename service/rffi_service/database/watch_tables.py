"""The schema of what is learned from live traffic. Times are Unix seconds, and documents are JSON text."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

from rffi_service.database.tables import metadata

# Bursts of traffic that are kept for a while: for a device's `track` or incident, as a `stranger`'s, or for `learning`.
heard = Table(
    "heard",
    metadata,
    Column("burst_id", BigInteger, primary_key=True, autoincrement=False),
    Column("purpose", Text, nullable=False),
    Column("device_id", ForeignKey("devices.device_id", ondelete="CASCADE"), index=True),  # whose it may be
    Column("incident_id", BigInteger, index=True),
    Column("learner", Text, index=True),
    Column("address", Text),
    Column("protocol", Text, nullable=False),
    Column("receiver", Text, nullable=False),
    Column("captured", Double, nullable=False),
    Column("received", Double, nullable=False),
    Column("settings", Text, nullable=False),
    Column("checksum", Text, nullable=False),  # of the bundle that gave the fingerprint
    Column("fingerprint", LargeBinary, nullable=False),  # one row, as little-endian float32
    Column("frame", LargeBinary),
    Column("samples", LargeBinary),  # of its preamble; null if it fitted its claim
    Index("ix_heard_purpose", "purpose", "receiver", "captured"),
)

# Each device's latest packets.
tracks = Table(
    "tracks",
    metadata,
    Column("device_id", ForeignKey("devices.device_id", ondelete="CASCADE"), primary_key=True),
    Column("protocol", Text, primary_key=True),
    Column("document", Text, nullable=False),
)

# `due` is the capture time by which it should be heard again; null while that is unknown, or it is reported silent.
device_presence = Table(
    "device_presence",
    metadata,
    Column("device_id", ForeignKey("devices.device_id", ondelete="CASCADE"), primary_key=True),
    Column("receiver", Text, nullable=False),  # the one that hears it best
    Column("snr_db", Double, nullable=False),  # there
    Column("due", Double, index=True),
    Column("cadence", JSON, nullable=False),
)

receiver_presence = Table(
    "receiver_presence",
    metadata,
    Column("receiver", Text, primary_key=True),
    Column("bursts", BigInteger, nullable=False),
    Column("received", Double, nullable=False),
    Column("cadence", JSON, nullable=False),
    Column("steps", Text),
)

# Incidents outlive their devices. Their ids and `change` numbers are drawn from the events' ids, so they only rise.
incidents = Table(
    "incidents",
    metadata,
    Column("incident_id", BigInteger, primary_key=True, autoincrement=False),
    Column("change", BigInteger, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("device_id", Text, index=True),
    Column("receiver", Text, index=True),  # if it is about one
    Column("opened", Double, nullable=False),
    Column("written", Double, nullable=False),
    Column("document", Text, nullable=False),
    Column("trail", Text, nullable=False),
)

# Messages that the webhook's endpoint has not yet taken.
outbox = Table(
    "outbox",
    metadata,
    Column("change", BigInteger, primary_key=True, autoincrement=False),
    Column("message_id", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("due", Double, nullable=False, index=True),
    Column("tries", Integer, nullable=False),
    Column("body", Text, nullable=False),
)

# The latest learning period, if there has been one, and the devices that it lists.
learning = Table(
    "learning",
    metadata,
    Column("created", Double, primary_key=True),
    Column("days", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("leased", Double, nullable=False),  # until when a worker has the job of enrolling them
    Column("ended", Double),
    Column("spans", JSON, nullable=False),  # the first and the latest capture time of each receiver
)

learners = Table(
    "learners",
    metadata,
    Column("device_id", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("labels", JSON, nullable=False),
    Column("addresses", JSON, nullable=False),
    Column("bursts", Integer, nullable=False),
    Column("progress_s", Double, nullable=False),  # how far into the period its latest frame was captured
    Column("gap_s", Double, nullable=False),  # from the frame before that
    Column("counts", JSON, nullable=False),  # of the bursts held, by receiver and hour or day; and their `bytes`
)
