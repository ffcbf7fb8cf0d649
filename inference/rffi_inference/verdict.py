"""The answer to "who sent this?", as plain JSON values."""

from math import inf
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from rffi_matching.decisions import AGAINST, Candidate, Decision, Parts, Reason
from rffi_radio.bursts import Damage

ClaimOutcome = Literal["verified", "mismatch", "marginal_mismatch", "unverified", "unowned", "no_address"]


class BurstReport(TypedDict):
    start_sample: Annotated[int, Field(description="Where the preamble or header starts, in samples of the body")]
    snr_db: Annotated[float, Field(description="Within the signal's bandwidth")]
    cfo_hz: Annotated[float, Field(description="Positive when the sender is above the channel's frequency")]
    clipped: Annotated[float, Field(description="The share of I and Q values at the converter's limit")]
    damage: Annotated[Damage | None, Field(description="What spoiled the burst, if anything did")]
    group: NotRequired[Annotated[int, Field(description="With `group=true`: its transmitter; -1 for a stray")]]


class Classification(TypedDict):
    label: Annotated[str, Field(description="One of the devices that the model was trained on, even for a stranger")]
    probability: Annotated[float, Field(description="The softmax of the model's head, averaged over usable bursts")]


class Verdict(TypedDict):
    decision: Annotated[Decision, Field(description="Only `accept` authenticates")]
    device_id: Annotated[str | None, Field(description="Null unless accepted")]
    confidence: Annotated[
        float | None, Field(description="The probability that the claimed device, or else the first candidate, sent it")
    ]
    reason: Annotated[Reason | None, Field(description="Null when accepted")]
    candidates: Annotated[list[Candidate], Field(description="Best first; scores are log-likelihood ratios")]
    evidence: NotRequired[
        Annotated[Parts, Field(description="With candidates: the parts of the claimed device's score, or the first's")]
    ]
    bursts: Annotated[list[BurstReport], Field(description="Every burst found, usable or not")]
    model: str
    captured_at: NotRequired[
        Annotated[str, Field(description="Of its first burst, if the request or file gave a time")]
    ]
    channel_frequency: NotRequired[Annotated[float, Field(description="Hz, if the settings gave it")]]
    spreading_factor: NotRequired[Annotated[int, Field(description="LoRa")]]
    frame_counter: NotRequired[
        Annotated[int | None, Field(description="With `decode=true`: FCnt's low 16 bits, or 802.11's sequence number")]
    ]
    classification: NotRequired[
        Annotated[Classification | None, Field(description="With `classify=true`; null with no usable burst")]
    ]
    claimed_address: NotRequired[
        Annotated[
            str | None, Field(description="With `decode=true`: the frame's sender address, if it passed its check")
        ]
    ]
    claimed_device: NotRequired[
        Annotated[str | None, Field(description="With `decode=true`: that address's owner, which the burst must match")]
    ]


def claim_outcome(verdict: Verdict) -> ClaimOutcome:
    """What became of a decoded burst's claim."""
    if not verdict["claimed_device"]:
        return "unowned" if verdict["claimed_address"] else "no_address"
    if verdict["reason"] == "claim_mismatch":
        scores = {candidate["device_id"]: candidate["score"] for candidate in verdict["candidates"]}
        return "marginal_mismatch" if scores.get(verdict["claimed_device"], -inf) > AGAINST else "mismatch"
    return "verified" if verdict["decision"] == "accept" else "unverified"
