"""A track's packets with their fingerprints, as the tests take them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from rffi_matching.templates import Context
from rffi_matching.watch.receptions import Mask, Receptions
from rffi_service.database.heard import from_bytes
from rffi_service.database.watch_tables import heard
from rffi_service.incidents.track import Packet, Track


class Window(NamedTuple):
    packets: list[Packet]  # those that could be judged
    receptions: Receptions

    @classmethod
    def read(cls, connection: Connection, device_id: str, track: Track) -> "Window | None":
        query = select(heard.c.burst_id, heard.c.fingerprint).where(heard.c.device_id == device_id)
        ids = [one.burst_id for packet in track.packets for one in packet.judged]
        prints = dict(connection.execute(query.where(heard.c.burst_id.in_(ids))).all())
        packets = [packet for packet in track.packets if any(one.burst_id in prints for one in packet.heard)]
        rows = [(at, one) for at, packet in enumerate(packets) for one in packet.heard if one.burst_id in prints]
        if not rows:
            return None
        contexts = sorted({Context(one.receiver, one.setting) for _, one in rows})
        receptions = Receptions(
            packet=np.array([at for at, _ in rows]),
            context=np.array([contexts.index(Context(one.receiver, one.setting)) for _, one in rows]),
            contexts=contexts,
            fingerprints=from_bytes([prints[one.burst_id] for _, one in rows]),
            hardware=np.array([one.score for _, one in rows]),
            drift_ppm=np.array([one.drift_ppm for _, one in rows]),
            passed_over=np.array([packet.passed_over for packet in packets]),
            times_s=np.array([packet.time_s for packet in packets]),
        )
        return cls(packets, receptions)

    def mask(self, packet_ids: Collection[int]) -> Mask:
        return np.array([packet.id in packet_ids for packet in self.packets])

    def of_incident(self, incident_id: int) -> Mask:
        return np.array([packet.incident == incident_id for packet in self.packets])

    def chosen(self, mask: Mask) -> list[Packet]:
        return [self.packets[at] for at in np.flatnonzero(mask)]
