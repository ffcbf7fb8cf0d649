"""What a bundle tells the scorer before any gallery is seen. `rffi_matching.fitting` fits all of it."""

import base64
from collections.abc import Mapping, Sequence
from math import isqrt
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from rffi_matching.fingerprints import Floats

# How far a fleet's oscillators may lie apart, or one move between days: from disciplined ones to the worst crystals.
SCALES_PPM = np.geomspace(0.002, 32, 15)
# [spread, daily move]. None moves further than its fleet is wide, or than a bare crystal does over 20 °C.
ANY_OSCILLATOR = np.tril(np.ones((len(SCALES_PPM),) * 2)) * (SCALES_PPM < 2.1) + 1e-4


def unpack_covariance(value: Any) -> Floats:
    if not isinstance(value, str):
        return np.asarray(value, np.float32).astype(np.float64)
    triangle = np.frombuffer(base64.b64decode(value, validate=True), "<f4")
    matrix = np.zeros((isqrt(2 * len(triangle)),) * 2)
    matrix[np.tril_indices_from(matrix)] = triangle
    return matrix + np.tril(matrix, -1).T


def _pack(matrix: Floats) -> str:
    return base64.b64encode(matrix[np.tril_indices_from(matrix)].astype("<f4").tobytes()).decode()


# In JSON: the lower triangle by rows, as little-endian float32 in base64.
Covariance = Annotated[Floats, PlainValidator(unpack_covariance, json_schema_input_type=str), PlainSerializer(_pack)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Variation(_Record):
    """A hardware fingerprint is its device's, plus its day's, plus its packet's, plus noise."""

    device: Covariance  # between devices of one model
    day: Covariance
    packet: Covariance
    noise: Covariance  # of each value's noise over its standard error
    usual_errors: Sequence[float]  # a typical burst's standard errors
    preamble_size: int  # how many of the values, from the first, every burst has
    embedding_size: int  # how many of those, from the first, a network gave; the front end measured the rest
    flawless: Sequence[float] | None = None  # the values of a transmitter with no flaws
    carrier_hz: float  # stands in where a burst's own is unknown
    offset_packet_ppm2: float  # the carrier offset's variance between packets
    offset_noise_ppm2: float  # and what noise adds to it, at an SNR of 1

    @property
    def measured(self) -> slice:
        """The values that the front end measured on the preamble."""
        return slice(self.embedding_size, self.preamble_size)

    @property
    def parts(self) -> list[slice]:
        """The values of the preamble, and those of the rest of the frame if the model measures any."""
        whole = [slice(0, self.preamble_size), slice(self.preamble_size, len(self.noise))]
        return whole if self.preamble_size < len(self.noise) else whole[:1]


class Weights(_Record):
    """How the scorer combines the bundle's covariances with a gallery's. The defaults are where fitting starts."""

    # The bundle's covariances count as this many degrees of freedom, against those that the gallery has.
    prior_bursts: float = Field(default=10, gt=0)
    prior_days: float = Field(default=5, gt=0)
    prior_devices: float = Field(default=3, gt=0)
    # Until the gallery has shown how its devices change between days, that is taken to be the sum of these multiples
    # of: the bundle's changes, the gallery's between packets, and its slow drift within a day.
    day_from_bundle: float = Field(default=0.4, gt=0)
    day_from_packets: float = Field(default=0.3, gt=0)
    day_from_drift: float = Field(default=5, gt=0)
    day_from_gallery: float = Field(default=1, gt=0)  # the multiple of what it has shown
    # For changes that neither has seen: multiples of a usual burst's noise, and of each value's spread over devices.
    floor_from_noise: float = Field(default=0.03, gt=0)
    floor_from_devices: float = Field(default=0.003, gt=0)
    # Degrees of freedom of Student's t: for a device's own bursts, and for strangers'.
    freedom: float = Field(default=20, ge=3, le=200)
    stranger_freedom: float = Field(default=20, ge=3, le=200)
    # A device has an unusual day this often, which adds these multiples of `day` and of the devices' spread.
    unusual_share: float = Field(default=0.1, gt=0, le=0.5)
    unusual_from_day: float = Field(default=8, gt=0)
    unusual_from_devices: float = Field(default=0.05, gt=0)
    # A stranger is of the template's own model this often, and then differs from it by these multiples of the
    # bundle's spread over devices and of the changes that the gallery has shown. A forger can choose the
    # model, so the share has a floor whatever the episodes say.
    alike_share: float = Field(default=0.1, ge=0.05, le=0.9)
    alike_from_bundle: float = Field(default=2, gt=0)
    alike_from_changes: float = Field(default=7, gt=0)
    # An axis is used if devices differ along it by this share of one device's variance.
    least_ratio: float = Field(default=0.1, gt=0)
    # Strangers differ along every axis by this share more, in ways that neither the bundle nor the gallery has seen.
    least_spread: float = Field(default=0.4, gt=0)
    # The hardware's score is slope * (the model's log-likelihood ratio) + log(odds). Each has a value for a gallery
    # of one device, for one of many of a single model, and for one of several models, which has the first slope.
    slope: float = Field(default=0.85, gt=0)
    odds: float = Field(default=1, gt=0)
    slope_when_known: float = Field(default=0.85, gt=0)
    odds_when_known: float = Field(default=1, gt=0)
    odds_when_mixed: float = Field(default=1, gt=0)
    # A gallery is half way from one to many with this many other devices. The log odds that they are of a single
    # model are a line in the measures of `plda.trust.Company`.
    half_trusted_devices: float = Field(default=8, gt=0)
    one_model: float = 4
    per_remoteness: float = Field(default=1, ge=0)
    per_evenness: float = Field(default=2, ge=0)
    # A deep fade can put a device's own burst far out, so a negative ratio says less: it has this slope near 0, and
    # grows only as its logarithm past the knee.
    slope_against: float = Field(default=1, gt=0)
    knee_against: float = Field(default=100, gt=0)
    # A stranger passes a threshold t on one template with probability exp(-t - slack), in each kind of gallery.
    slack: float = 2.0
    slack_when_known: float = 2.0
    slack_when_mixed: float = 2.0
    # `confidence` is a softmax of sharpness * score, in which a stranger scores log(stranger_odds * devices). The
    # carrier offset's part is multiplied first: a score allows for strangers who retune, and few do.
    sharpness: float = Field(default=1, gt=0)
    offset_weight: float = Field(default=1, gt=0)
    stranger_odds: float = Field(default=0.5, gt=0)
    # [spread, daily move]: how common fleets are whose oscillators have each pair of SCALES_PPM.
    oscillators: Sequence[Sequence[float]] = ANY_OSCILLATOR.tolist()


class Calibration(_Record):
    """Settings are named "FAMILY at BANDWIDTH", and those of one family vary alike."""

    families: dict[str, Variation] = Field(min_length=1)
    weights: Weights  # of the first family
    family_weights: dict[str, Weights] = {}  # of the others, where they have their own

    def weights_of(self, setting: str) -> Weights:
        return self.family_weights.get(family_of(setting), self.weights)

    def of(self, setting: str) -> Variation:
        """The first family, which had the most data, stands in for one that had none."""
        return self.families.get(family_of(setting)) or next(iter(self.families.values()))

    def with_flawless(self, measured: Mapping[str, Floats]) -> "Calibration":
        """measured: the values of a transmitter with no flaws, under one setting of each family."""
        known = {
            family_of(setting): self.of(setting).model_copy(update={"flawless": values.tolist()})
            for setting, values in measured.items()
        }
        return self.model_copy(update={"families": self.families | known})


def family_of(setting: str) -> str:
    return setting.partition(" at ")[0]
