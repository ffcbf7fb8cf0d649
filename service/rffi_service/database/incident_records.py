"""An incident, as it is stored and shown."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, computed_field

Kind = Literal[
    "spoofing",
    "radio_changed",
    "revoked_active",
    "frames_unjudged",
    "device_silent",
    "receiver_silent",
    "receiver_changed",
]
State = Literal["open", "acknowledged", "muted", "resolved"]
# The first four are an operator's. The service gives the rest.
Resolution = Literal["attack", "genuine", "replaced", "dismissed", "heard_again", "receiver", "readdressed", "deleted"]

OTHER_RADIO: tuple[Kind, ...] = ("spoofing", "radio_changed")
LIVE: tuple[State, ...] = ("open", "acknowledged", "muted")
SUMMARIES: dict[Kind, str] = {
    "spoofing": "a second radio has been using {device}'s address since {since}",
    "radio_changed": "only another radio has been using {device}'s address since {since}",
    "revoked_active": "a revoked or replaced radio of {device} has been sending since {since}",
    "frames_unjudged": "frames that cannot be judged have been coming from {device}'s address since {since}",
    "device_silent": "{device} has not been heard since {since}",
    "receiver_silent": "the receiver {receiver} has heard nothing since {since}",
    "receiver_changed": "every device has looked different to the receiver {receiver} since {since}",
}


class Incident(BaseModel):
    id: int
    kind: Kind
    state: State = "open"
    resolution: Resolution | None = None
    device_id: str | None = Field(default=None, description="Null if it is about a receiver")
    protocol: str | None = None
    addresses: list[str] = Field(default=[], description="That its packets bore")
    receivers: list[str]
    since: datetime = Field(description="When its first packet was captured; for a silence, the last before it")
    opened_at: datetime = Field(description="When the packet that raised it was captured, or the silence grew too long")
    last_at: datetime
    bursts: int = Field(default=0, description="Its packets, each counted once however many receivers heard it")
    evidence: float | None = Field(default=None, description="The strongest so far, for another radio; it opens near 1")
    owner_heard: bool = Field(default=False, description="The enrolled radio has also sent since it began")
    detail: str | None = Field(default=None, description="Why the frames cannot be judged, or how the receiver changed")
    note: str | None = Field(default=None, description="The operator's")
    enrolments: list[str] = Field(default=[], description="That its resolution made; opening it again undoes them")
    retired: list[str] = Field(default=[], description="The enrolments that its resolution retired")
    change: int = Field(default=0, description="Rises when it opens or its kind or state changes; see `changed_after`")

    @computed_field(description="One sentence for an operator")  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        names = {"device": self.device_id, "receiver": ", ".join(self.receivers)}
        return SUMMARIES[self.kind].format(**names, since=f"{self.since:%Y-%m-%d %H:%M} UTC")


class Hearing(BaseModel):
    """One receiver's part in a packet."""

    receiver: str
    snr_db: float
    cfo_hz: float
    drift_ppm: float | None = Field(description="From the owner's template")
    score: float | None = Field(description="The hardware's, against the owner; null if it was not judged")
    fault: str | None = Field(description="Why it was not")


class Point(BaseModel):
    """One packet from the device's address."""

    id: int
    time: datetime
    sender: Annotated[Literal["owner", "other"], Field(description="`other` if it is one of the incident's packets")]
    score: float | None = Field(description="Summed over the receivers; under 0, it is likelier a stranger's")
    address: str | None
    frame_counter: int | None
    heard: list[Hearing]


class IncidentDetail(Incident):
    trail: list[Point] = Field(description="The first and the latest 100 packets around it, in order of time")
    stored_bursts: int = Field(description="How many receptions' preambles it keeps")
