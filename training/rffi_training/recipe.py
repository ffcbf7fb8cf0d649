"""A recipe: the front end, the network and how to train it, read from a small TOML file."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from rffi_radio.checks.validation import first_fault
from rffi_radio.front_end import FrontEndSpec
from rffi_radio.protocols.wifi.equalisation import Equaliser

RECIPES = Path(__file__).with_name("recipes")
REPRESENTATION = "front_end.representation"
# For each of these options of the front end, the recipe's value for WiSig's rows, which come already processed.
FOR_WISIG = {"equaliser": "wisig_equaliser", "keep_cfo": "wisig_keep_cfo"}


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class NetworkSpec(_Section):
    trunk: Literal["resnet", "complex", "linear"]
    channels: list[PositiveInt] = Field(min_length=1)
    blocks: PositiveInt = 1
    taps: PositiveInt
    pool: bool = False
    bottleneck: NonNegativeInt = 0
    layers: Literal["kan", "dense"]
    grid: PositiveInt = 5
    spline_order: PositiveInt = 3
    grid_eps: float = Field(default=0.02, gt=0, le=1)
    embedding: PositiveInt
    standardise: bool = False


class TrainingSpec(_Section):
    from_starter: bool = False
    epochs: PositiveInt
    steps: NonNegativeInt = 0
    batch: int = Field(ge=2)
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.01
    patience: NonNegativeInt = 0
    grid_update_epochs: NonNegativeInt = 0
    spline_l1: NonNegativeFloat = 0
    spline_entropy: NonNegativeFloat = 0
    gradient_limit: NonNegativeFloat = 0


class SimulationSpec(_Section):
    calibration_fleets: PositiveInt = 150
    rehearsal_fleets: NonNegativeInt = 0


class Recipe(_Section):
    name: str
    wisig_equaliser: Equaliser | None = None
    wisig_keep_cfo: bool = False
    front_end: FrontEndSpec
    network: NetworkSpec
    training: TrainingSpec
    simulation: SimulationSpec = SimulationSpec()
    scorer: dict[str, PositiveFloat] = {}  # weights that are held at these values when a starter's are fitted

    @property
    def open_set(self) -> bool:
        """Whether it is trained through the scorer on episodes, and not as a classifier."""
        return self.front_end.representation == "frame"

    @model_validator(mode="after")
    def _fits_its_loss(self) -> Self:
        if self.open_set and (self.training.patience or not self.network.bottleneck):
            raise ValueError("the `frame` representation needs a network.bottleneck, and takes no training.patience")
        if not self.open_set and (self.network.trunk == "linear" or self.simulation.rehearsal_fleets):
            raise ValueError("a linear trunk, and simulation.rehearsal_fleets, need the `frame` representation")
        return self

    @model_validator(mode="after")
    def _wisig_options_apply(self) -> Self:
        for name in FOR_WISIG.values():
            if getattr(self, name) and (representation := self.front_end.representation) != "wisig":
                raise ValueError(f"{name}: does nothing for the `{representation}` representation; remove it")
        return self


def load_recipe(name: str, changes: Sequence[str] = ()) -> Recipe:
    """Read a packaged recipe or a .toml file, then apply changes such as `training.epochs=3`."""
    packaged = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = packaged.get(name, Path(name))
    if not path.is_file():
        raise ValueError(f"recipe {name!r} is neither a file nor one of {', '.join(packaged)}")
    try:
        values: dict[str, Any] = {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
        # A new representation comes first, since it decides which of the file's options still apply.
        for change in sorted(changes, key=lambda change: _key(change) != REPRESENTATION):
            _apply(change, values)
        return Recipe.model_validate(values)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"recipe {name}: {error}") from None
    except ValidationError as error:
        field, cause = first_fault(error.errors())
        raise ValueError(f"recipe {name}: {field}: {cause}" if field else f"recipe {name}: {cause}") from None


def _key(change: str) -> str:
    return change.partition("=")[0].strip()


def _apply(change: str, values: dict[str, Any]) -> None:
    key, equals, text = change.partition("=")
    section, dot, field = key.strip().partition(".")
    if not (equals and dot and isinstance(values.setdefault(section, {}), dict)):
        raise ValueError(f"a change to a recipe looks like training.epochs=3, not {change!r}")
    if field in FOR_WISIG:
        values.pop(FOR_WISIG[field], None)  # one that was asked for by name is never replaced
    values[section][field] = text.strip()
    with suppress(tomllib.TOMLDecodeError):  # a bare word is a string
        values[section][field] = tomllib.loads(f"value = {text}")["value"]
    if _key(change) == REPRESENTATION:
        values[section].pop("version", None)  # it follows from the representation
        values[section] = FrontEndSpec.without_unused_options(values[section])
        if values[section][field] != "wisig":
            for name in FOR_WISIG.values():
                values.pop(name, None)
