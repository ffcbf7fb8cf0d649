"""How a body of samples was recorded, and what it holds."""

from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rffi_radio.checks.errors import RadioError
from rffi_radio.checks.validation import NAME_PATTERN, first_fault
from rffi_radio.protocols.descriptor import Descriptor
from rffi_radio.protocols.lora.descriptor import Bandwidth
from rffi_radio.protocols.registry import PROTOCOLS
from rffi_radio.protocols.wifi.descriptor import BANDWIDTH_HZ

Protocol = Literal["wifi", "lora"]  # the keys of PROTOCOLS, as a type
Datatype = Literal[
    "cf32_le", "cf32_be", "cf64_le", "cf64_be",
    "ci32_le", "ci32_be", "ci16_le", "ci16_be", "ci8",
    "cu32_le", "cu32_be", "cu16_le", "cu16_be", "cu8",
]  # fmt: skip
Segment = Literal["preamble", "header"]

WIFI_BANDWIDTH_HZ = BANDWIDTH_HZ
MAX_OVERSAMPLING = 512


class RadioSettings(BaseModel):
    """Immutable and hashable, so work that depends on the settings alone can be cached."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_enum_values=True)

    protocol: Protocol = Field(description="`wifi` (802.11 legacy preamble, 20 MHz) or `lora`")
    sample_rate: float = Field(gt=0, description="Hz; at or above the signal's bandwidth")
    datatype: Datatype = Field(default="cf32_le", description="SigMF name of the sample format")
    center_frequency: float | None = Field(default=None, ge=1e6, le=1e11, description="Hz; the receiver's tuning")
    channel_frequency: float | None = Field(
        default=None, ge=1e6, le=1e11, description="Hz; where the signal is, if not at center_frequency"
    )
    spreading_factor: int = Field(default=7, ge=7, le=12, description="LoRa")
    bandwidth: Bandwidth = Field(default=Bandwidth.NARROW, validate_default=True, description="LoRa, Hz")
    segment: Segment = Field(default="preamble", description="LoRa: the preamble, or the 8 explicit-header symbols")
    packet_samples: int | None = Field(
        default=None, ge=128, le=2**31, description="The body is packets of this length, each with one burst"
    )
    receiver: str = Field(default="default", pattern=NAME_PATTERN, max_length=128, description="The receiving radio")

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validate a mapping of settings, or raise a RadioError that names the first one at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raised = error.errors()[0].get("ctx", {}).get("error")
            if isinstance(raised, RadioError):
                raise raised from None
            field, cause = first_fault(error.errors())
            raise RadioError(field or "settings", cause) from None

    def but(self, **changes: object) -> Self:
        """Return a validated copy with some settings changed."""
        return self.parse(self.model_dump() | changes)

    @property
    def descriptor(self) -> Descriptor:
        return PROTOCOLS[self.protocol]

    @property
    def signal_bandwidth_hz(self) -> float:
        return self.descriptor.bandwidth_hz(self)

    @property
    def carrier_hz(self) -> float | None:
        """The nominal frequency of the signal, if known."""
        return self.channel_frequency or self.center_frequency

    @property
    def tuning_offset_hz(self) -> float:
        """How far the channel lies above the receiver's centre."""
        if self.center_frequency is None or self.channel_frequency is None:
            return 0.0
        return self.channel_frequency - self.center_frequency

    @field_validator("bandwidth", mode="before")
    @classmethod
    def _written_like_other_frequencies(cls, value: object) -> object:
        """A query's 125e3 is text, which an integer's parser would refuse."""
        with suppress(ValueError):
            return float(value) if isinstance(value, str) else value
        return value

    @model_validator(mode="after")
    def _signal_fits_the_capture(self) -> Self:
        rate, width = self.sample_rate, self.signal_bandwidth_hz
        if rate < width:
            cause = f"{rate:.10g} Hz is below the signal's bandwidth of {width:.10g} Hz"
            raise RadioError("sample_rate", f"{cause}; check it, and that the protocol is {self.protocol}")
        if rate > MAX_OVERSAMPLING * width:
            raise RadioError("sample_rate", f"{rate:.10g} Hz is over {MAX_OVERSAMPLING} times the signal's bandwidth")
        if self.channel_frequency is not None and self.center_frequency is None:
            raise RadioError("center_frequency", "needed with channel_frequency, to place the channel in the capture")
        if abs(self.tuning_offset_hz) > (rate - width) / 2:
            raise RadioError(
                "channel_frequency",
                f"a channel {self.tuning_offset_hz:+.10g} Hz from the centre does not fit a {rate:.10g} Hz capture",
            )
        if "segment" not in self.descriptor.settings and self.segment != "preamble":
            raise RadioError("segment", f"{self.descriptor.label} has only `preamble`")
        return self
