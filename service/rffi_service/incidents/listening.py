"""The first part of a learning period: hold the listed addresses' bursts, and know when there are enough."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select, update

from rffi_matching.watch.cadence import SAME_PACKET_S
from rffi_service.config import MEGABYTE
from rffi_service.database.heard import keep
from rffi_service.database.watch_tables import learners, learning
from rffi_service.incidents.tracking import Measured

# Of one device on one receiver, in so many seconds: a template gains from more days, and little from more bursts.
MOST_BURSTS = {3600: 24, 86400: 48}
MOST_BYTES = 128 * MEGABYTE  # of one device: 15 preambles of SF12, at 2 MS/s in 8 bits, from each of five receivers
MOST_RECEIVERS, MOST_COUNTS = 1000, 2000
CLOCK_JUMP_S = 60 * 86400.0  # a sensor that starts in 1970 and then learns the time has not listened for years
LONGEST_SILENCE = 0.25  # a gap in a receiver's traffic counts for at most this share of the period


def hold(connection: Connection, arrivals: Sequence[Measured]) -> None:
    """The period is timed on each receiver by its own clock, from the first frame to arrive.

    No single false time can end it: an earlier frame moves nothing, and a later one is a silence.
    """
    period = connection.execute(select(learning).filter_by(state="listening")).first()
    if period is None:
        return
    length_s = period.days * 86400
    listed = learners.c.device_id.in_({one.heard.device_id for one in arrivals})
    query = select(*learners.c["device_id", "bursts", "progress_s", "gap_s", "counts"]).where(listed)
    rows, spans, held = {row.device_id: row._asdict() for row in connection.execute(query)}, period.spans, []
    for heard, _, kept in arrivals:
        row, receiver, time_s = rows.get(heard.device_id), heard.settings.receiver, heard.time_s
        if row is None or (receiver not in spans and len(spans) >= MOST_RECEIVERS):
            continue
        first_s, latest_s = spans.get(receiver, (time_s, time_s))
        if abs(time_s - latest_s) > CLOCK_JUMP_S:
            first_s = latest_s = time_s
        first_s += max(0, time_s - latest_s - LONGEST_SILENCE * length_s)
        spans[receiver] = first_s, max(latest_s, time_s)
        if (passed_s := time_s - first_s) > row["progress_s"] + SAME_PACKET_S:
            row.update(gap_s=passed_s - row["progress_s"] if row["bursts"] else 0, progress_s=passed_s)
        counts, shares = row["counts"], {f"{receiver} {s} {time_s // s:.0f}": most for s, most in MOST_BURSTS.items()}
        room = all(counts.get(share, 0) < most for share, most in shares.items()) and len(counts) < MOST_COUNTS
        size = counts.get("bytes", 0) + len(kept["samples"]) + len(kept["frame"] or b"")
        if room and size <= MOST_BYTES and passed_s < length_s:
            counts.update({share: counts.get(share, 0) + 1 for share in shares}, bytes=size)
            row["bursts"] += 1
            held.append(kept)
    keep(connection, held)
    connection.execute(update(learning).values(spans=spans))
    if changes := [{"name": row.pop("device_id"), **row} for row in rows.values()]:
        connection.execute(update(learners).where(learners.c.device_id == bindparam("name")), changes)


def is_over(connection: Connection) -> bool:
    """Whether the period has devices to enrol: by the clock, or since its traffic has run its length."""
    period = connection.execute(
        select(learning.c.state, learning.c.created, learning.c.days, learning.c.leased)
    ).first()
    if period is None or period.state != "listening":
        return period is not None and period.state == "enrolling" and period.leased < time.time()
    length_s = period.days * 86400
    if time.time() >= period.created + length_s:
        return True
    rows = connection.execute(select(learners.c.bursts, learners.c.progress_s, learners.c.gap_s)).all()
    heard = [row for row in rows if row.bursts]
    past = sum(row.progress_s >= length_s for row in heard)
    # A replay may stop just short of the end, when every device's next frame would lie beyond it.
    longest_s = LONGEST_SILENCE * length_s
    done = all(row.bursts and row.progress_s + 1.25 * row.gap_s >= length_s and row.gap_s < longest_s for row in rows)
    return done or past > len(heard) / 2
