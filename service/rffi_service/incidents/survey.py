"""Which devices each receiver hears well enough to protect, and how many false alarms to expect."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import ceil, exp, log10
from statistics import median
from typing import Literal

import orjson
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from rffi_matching.templates import ENOUGH_BURSTS, Template
from rffi_matching.watch.other_radio import BAR, FALSE_ALARMS_PER_DEVICE_DAY, FEWEST_PACKETS, HABIT_DAYS
from rffi_matching.watch.receptions import TELLING_DB
from rffi_service.database.incidents import live_incidents
from rffi_service.database.watch_tables import incidents, tracks
from rffi_service.incidents.receiver_changes import BLINDED
from rffi_service.state.recogniser import Recogniser

LEAST_TEMPLATE_DB = TELLING_DB + 2  # a template's mean must be clearer than the packets that it judges
MOST_PACKETS = 40
NOISY = BAR / 2  # a device whose usual daily peak is above this would need a bar that hides spoofers
FEWEST_DEVICE_DAYS, TAIL = 100, 20  # to go by the fleet's own peaks, and how many of the highest show their tail


class Link(BaseModel):
    receiver: str
    bursts: int = Field(description="That it enrolled")
    snr_db: float = Field(description="Of a typical one")
    packets_needed: int = Field(description="About how many, as strong as the device's own, give another radio away")
    protected: bool = Field(description="By this receiver alone")


class Surveyed(BaseModel):
    device_id: str
    protocol: str
    protected: bool = Field(description="By all of its receivers together")
    reason: str | None = Field(description="Why not")
    packets_needed: int | None
    links: list[Link]


class Coverage(BaseModel):
    receiver: str
    devices: int = Field(description="That it has enrolled")
    protected: int
    bursts: int


class Survey(BaseModel):
    protected: int
    false_alarms_per_day: float = Field(description="`spoofing` or `radio_changed` incidents, on the protected devices")
    basis: Literal["design", "traffic"] = Field(description="The rate that the test is set for, or this fleet's own")
    device_days: int = Field(description="Of traffic behind that figure")
    receivers: list[Coverage]
    devices: list[Surveyed]


def survey(connection: Connection, recognisers: Mapping[str, Recogniser]) -> Survey:
    rows = connection.execute(select(tracks).execution_options(yield_per=100))
    peaks = {(row.device_id, row.protocol): list(orjson.loads(row.document)["peaks"].values()) for row in rows}
    blind = {one.receivers[0] for one in live_incidents(connection, ["receiver_changed"]) if one.detail == BLINDED}
    devices = [
        _surveyed(device_id, protocol, member.templates, peaks.get((device_id, protocol), []), blind)
        for protocol, known in recognisers.items()
        for device_id, member in sorted(known.members.items())
        if not member.revoked
    ]
    protected, links = [one for one in devices if one.protected], defaultdict(list)
    for link in (link for device in devices for link in device.links):
        links[link.receiver].append(link)
    days = sorted((peak for one in protected for peak in peaks.get((one.device_id, one.protocol), [])), reverse=True)
    measured = len(days) >= FEWEST_DEVICE_DAYS
    rate = _share_over_the_bar(days, _recent_false_alarms(connection)) if measured else FALSE_ALARMS_PER_DEVICE_DAY
    return Survey(
        protected=len(protected),
        false_alarms_per_day=round(rate * len(protected), 3),
        basis="traffic" if measured else "design",
        device_days=len(days),
        receivers=[
            Coverage(
                receiver=name,
                devices=len(own),
                protected=sum(link.protected for link in own),
                bursts=sum(link.bursts for link in own),
            )
            for name, own in sorted(links.items())
        ],
        devices=devices,
    )


def _surveyed(
    device_id: str, protocol: str, templates: list[Template], peaks: list[float], blind: set[str]
) -> Surveyed:
    links = [
        Link(
            receiver=one.context.receiver,
            bursts=one.bursts,
            snr_db=round(one.snr_db, 1),
            packets_needed=_packets_needed([one]),
            protected=_weakness([one]) is None and one.context.receiver not in blind,
        )
        for one in templates
    ]
    usable = [one for one in templates if one.bursts >= ENOUGH_BURSTS]
    reason, judging = _weakness(usable), [one for one in usable if one.context.receiver not in blind]
    if not reason and _weakness(judging):
        reason = "its receiver has changed too much to judge it: learn it again under a new receiver name"
    if not reason and len(peaks) >= HABIT_DAYS and median(peaks) > NOISY:
        reason = "its own packets often look like another radio's: enrol it on more days"
    needed = _packets_needed(usable) if usable else None
    return Surveyed(
        device_id=device_id, protocol=protocol, protected=not reason, reason=reason, packets_needed=needed, links=links
    )


def _weakness(templates: list[Template]) -> str | None:
    if not templates or min(one.bursts for one in templates) < ENOUGH_BURSTS:
        return f"no receiver has enrolled {ENOUGH_BURSTS} of its bursts"
    if _packets_needed(templates) > MOST_PACKETS:
        return "it is heard too weakly: put a receiver nearer"
    if _together_db(float(one.mean.snr_db[0]) for one in templates) < LEAST_TEMPLATE_DB:
        return "its template is too noisy: learn it for longer"
    return None


def _packets_needed(templates: list[Template]) -> int:
    return max(FEWEST_PACKETS, ceil(10 ** ((TELLING_DB - _together_db(one.snr_db for one in templates)) / 10)))


def _together_db(snrs_db: Iterable[float]) -> float:
    return 10 * log10(sum(10 ** (snr_db / 10) for snr_db in snrs_db))


def _recent_false_alarms(connection: Connection) -> int:
    """A day with an incident has no peak, so these are counted apart."""
    resolved = select(incidents.c.document).filter_by(state="resolved").where(incidents.c.device_id.is_not(None))
    latest_s = connection.scalar(select(incidents.c.opened).order_by(incidents.c.opened.desc()).limit(1)) or 0
    documents = map(orjson.loads, connection.scalars(resolved.where(incidents.c.opened > latest_s - 14 * 86400)))
    return sum(one["resolution"] == "genuine" and one["evidence"] is not None for one in documents)


def _share_over_the_bar(peaks: list[float], false_alarms: int) -> float:
    """peaks: highest first. The highest few are taken to fall off exponentially (peaks over threshold)."""
    floor = peaks[TAIL]
    scale = max(1e-3, sum(peaks[:TAIL]) / TAIL - floor)
    return (TAIL * exp(min(0.0, (floor - BAR) / scale)) + false_alarms) / (len(peaks) + false_alarms)
