"""The KAN paper's residual trunk, which treats I and Q as the two rows of an image."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


def _convolution(inputs: int, outputs: int, taps: int, stride: int) -> nn.Sequential:
    """A 2 x taps kernel and batch norm. One row of zeros keeps the image two rows high."""
    return nn.Sequential(
        nn.ZeroPad2d((0, 0, 0, 1)),
        nn.Conv2d(inputs, outputs, (2, taps), (1, stride), (0, taps // 2), bias=False),
        nn.BatchNorm2d(outputs),
    )


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            _convolution(inputs, outputs, 3, stride), nn.ReLU(), _convolution(outputs, outputs, 3, 1)
        )
        self.skip: nn.Module = nn.Identity()
        if stride != 1 or inputs != outputs:
            self.skip = nn.Sequential(nn.Conv2d(inputs, outputs, 1, (1, stride), bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.path(x) + self.skip(x))


def residual_trunk(channels: Sequence[int], blocks: int, stem_taps: int) -> nn.Sequential:
    """[burst, 2, length] to [burst, channel, 2, position]: a stem, then `blocks` blocks for each width."""
    layers: list[nn.Module] = [
        nn.Unflatten(1, (1, 2)),
        _convolution(1, channels[0], stem_taps, 2),
        nn.ReLU(),
        nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
    ]
    inputs = channels[0]
    for stage, outputs in enumerate(channels):
        for block in range(blocks):
            layers.append(ResidualBlock(inputs, outputs, 2 if stage and not block else 1))
            inputs = outputs
    return nn.Sequential(*layers)
