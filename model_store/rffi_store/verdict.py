"""The answer to "who sent this?", as plain JSON values."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from rffi_matching.gallery import Candidate, Decision, Reason


class BurstReport(TypedDict):
    start_sample: Annotated[int, Field(description="Where the preamble or header starts, in samples of the body")]
    snr_db: Annotated[float, Field(description="Within the signal's bandwidth")]
    cfo_hz: Annotated[float, Field(description="Positive when the sender is above the channel's frequency")]
    clipped: Annotated[float, Field(description="The share of I and Q values at the converter's limit")]
    group: NotRequired[Annotated[int, Field(description="With `group=true`: its transmitter; -1 for a stray")]]


class Verdict(TypedDict):
    decision: Annotated[Decision, Field(description="Only `accept` authenticates")]
    device_id: Annotated[str | None, Field(description="Null unless accepted")]
    confidence: Annotated[float | None, Field(description="The probability that the first candidate is the sender")]
    reason: Annotated[Reason | None, Field(description="Null when accepted")]
    candidates: Annotated[list[Candidate], Field(description="Best first; scores are log-likelihood ratios")]
    bursts: Annotated[list[BurstReport], Field(description="Every burst found, usable or not")]
    model: str
