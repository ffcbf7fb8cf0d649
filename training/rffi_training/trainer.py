"""The training loop: seeded, resumable, and on CUDA when there is one."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from rffi_radio.dsp.arrays import Floats, Ints
from rffi_training.networks.kan import KANLinear
from rffi_training.networks.network import Network
from rffi_training.objectives import Objective
from rffi_training.progress import console, track
from rffi_training.recipe import TrainingSpec

GRID_ROWS, WATCHED_ROWS = 1024, 128
WARM_UP = 0.05
PLATEAU_EPOCHS, PLATEAU_FACTOR = 2, 0.5


class Lesson(NamedTuple):
    """What to learn from. `classes` has each row's position among the logits."""

    objectives: Sequence[Objective]
    features: Floats
    classes: Ints
    train: Ints
    validation: Ints
    frames: Floats | None = None  # some frames' features, for the grids of their network


class Epoch(NamedTuple):
    loss: float
    validation_accuracy: float = math.nan
    validation_loss: float = math.nan
    outside_grid: float = math.nan  # the share of the KAN layers' inputs

    def measured(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if math.isfinite(value)}


def fit(network: Network, lesson: Lesson, spec: TrainingSpec, seed: int, checkpoint: Path | None = None) -> list[Epoch]:
    """Train in place with AdamW, and return each epoch's figures.

    With `patience`, the rate halves when the validation loss stalls, training stops when the validation accuracy
    does, and the best epoch is kept. Without it, the rate follows a cosine to zero. An epoch's randomness depends
    on the seed and its number alone, so a run that resumes from `checkpoint` ends as an unbroken one would.
    """
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    optimiser = torch.optim.AdamW(network.parameters(), spec.learning_rate, weight_decay=spec.weight_decay, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=PLATEAU_FACTOR, patience=PLATEAU_EPOCHS)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "plateau": plateau}
    history: list[Epoch] = []
    best: dict[str, torch.Tensor] = {}
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        history, best = [Epoch(*figures) for figures in saved["history"]], saved["best"]
        console.print(f"Resuming after epoch {len(history)}")

    while len(history) < spec.epochs and not _stalled(history, spec.patience):
        epoch = Epoch(_train_epoch(network, lesson, spec, optimiser, seed, len(history)))
        if spec.patience:
            epoch = Epoch(epoch.loss, *_validate(network, lesson))
            plateau.step(epoch.validation_loss)
            if all(_merit(epoch) > _merit(earlier) for earlier in history):
                best = copy.deepcopy(network.state_dict())
        history.append(epoch._replace(outside_grid=_outside_grid(network, lesson)))
        console.print(_describe(history))
        if checkpoint:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save(state | {"history": [tuple(e) for e in history], "best": best}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    if best:
        network.load_state_dict(best)
    network.cpu().eval()
    return history


def _train_epoch(
    network: Network, lesson: Lesson, spec: TrainingSpec, optimiser: torch.optim.Optimizer, seed: int, epoch: int
) -> float:
    random = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(random.integers(2**63)))
    splines = [layer for layer in network.modules() if isinstance(layer, KANLinear)]
    if splines and spec.grid_update_epochs and epoch and epoch % spec.grid_update_epochs == 0:
        _visit_splines(network, lesson, random.permutation(lesson.train), GRID_ROWS, KANLinear.update_grid)
    network.train()
    steps, total = spec.steps or math.ceil(len(lesson.train) / spec.batch), 0.0
    for step in track(range(steps), f"Epoch {epoch + 1} of {spec.epochs}"):
        if not spec.patience:
            done = (epoch * steps + step + 0.5) / (spec.epochs * steps)
            optimiser.param_groups[0]["lr"] = spec.learning_rate * min(
                done / WARM_UP, math.cos(math.pi * done / 2) ** 2
            )
        loss = torch.stack([objective(network, random) for objective in lesson.objectives]).sum()
        total += loss.item()
        if spec.spline_l1 or spec.spline_entropy:
            for size, entropy in (layer.penalties() for layer in splines):
                loss = loss + spec.spline_l1 * size + spec.spline_entropy * entropy
        optimiser.zero_grad()
        loss.backward()
        if spec.gradient_limit:
            torch.nn.utils.clip_grad_norm_(network.parameters(), spec.gradient_limit)
        optimiser.step()
    if not math.isfinite(total):
        raise ValueError(f"the loss is not finite in epoch {epoch + 1}; lower training.learning_rate")
    return total / steps


@torch.no_grad()
def _visit_splines(
    network: Network, lesson: Lesson, rows: Ints, most: int, visit: Callable[[KANLinear, torch.Tensor], None]
) -> None:
    """Run the network on the first of `rows`, and on as many frames; `visit` gets each KAN layer and its inputs."""
    layers = [layer for layer in network.modules() if isinstance(layer, KANLinear)]
    hooks = [layer.register_forward_pre_hook(lambda layer, inputs: visit(layer, *inputs)) for layer in layers]
    if layers:
        network.eval()(network.tensor(lesson.features[rows[:most]]))
        if network.frame_embedder and (frames := lesson.frames) is not None and len(frames):
            network.frame_embedder(network.tensor(frames[:: 1 + len(frames) // most]))
    for hook in hooks:
        hook.remove()


def _outside_grid(network: Network, lesson: Lesson) -> float:
    outside: list[torch.Tensor] = []
    rows = lesson.train[:: 1 + len(lesson.train) // WATCHED_ROWS]
    _visit_splines(network, lesson, rows, WATCHED_ROWS, lambda layer, x: outside.append(layer.outside_grid(x).ravel()))
    return torch.cat(outside).float().mean().item() if outside else math.nan


def _describe(history: list[Epoch]) -> str:
    words = {
        "loss": "loss {:.4f}",
        "validation_accuracy": "validation accuracy {:.1%}",
        "outside_grid": "{:.1%} of KAN inputs outside the grid",
    }
    parts = [words[name].format(value) for name, value in history[-1].measured().items() if name in words]
    return f"Epoch {len(history)}: {', '.join(parts)}"


@torch.no_grad()
def _validate(network: Network, lesson: Lesson) -> tuple[float, float]:
    logits = network.head(network.embed(lesson.features, lesson.validation))
    truth = network.tensor(lesson.classes[lesson.validation])
    return (logits.argmax(1) == truth).float().mean().item(), functional.cross_entropy(logits, truth).item()


def _merit(epoch: Epoch) -> tuple[float, float]:
    return epoch.validation_accuracy, -epoch.validation_loss


def _stalled(history: list[Epoch], patience: int) -> bool:
    """Whether the validation accuracy has not risen for `patience` epochs."""
    accuracies = [epoch.validation_accuracy for epoch in history]
    return 0 < patience < len(history) and max(accuracies[-patience:]) <= max(accuracies[:-patience])
