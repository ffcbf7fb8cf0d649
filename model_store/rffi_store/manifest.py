"""What a bundle says about itself."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue, model_validator

from rffi_matching.calibration import Calibration
from rffi_radio.front_end import FrontEndSpec
from rffi_store.format_1 import upgraded


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DataSummary(_Record):
    """What the network was trained on."""

    source: str
    devices: int
    days: int
    bursts: int


class HeldOut(_Record):
    """Figures from bursts that training never saw; each is a share between 0 and 1."""

    split: str = ""
    figures: dict[str, float] = {}
    notes: list[str] = []


class TrainingRun(_Record):
    seed: int
    epochs: list[dict[str, float]]
    """Each one's `loss`; and where there are any, its validation figures and the share of KAN inputs `outside_grid`."""


class Manifest(_Record):
    format: Literal[1, 2] = 2
    created: datetime
    front_end: FrontEndSpec
    embedding_size: int
    calibration: Calibration
    classes: list[str]
    """The training devices, in the order of the logits."""
    recipe: dict[str, JsonValue]
    data: DataSummary
    training: TrainingRun | None = None  # earlier releases did not record it
    held_out: HeldOut = HeldOut()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("format") != 1:
            return values
        try:
            return upgraded(values)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"it is not whole ({error!r})") from None
