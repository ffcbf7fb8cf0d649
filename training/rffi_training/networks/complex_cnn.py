"""The Volterra paper's complex trunk. A tensor holds its channels' real parts, then their imaginary parts."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class ComplexConv1d(nn.Module):
    """(A + jB) * (x + jy) as one real convolution by [[A, -B], [B, A]]; stride 2, and half the taps as padding."""

    def __init__(self, inputs: int, outputs: int, taps: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(2 * inputs * taps)
        self.real = nn.Parameter(torch.empty(outputs, inputs, taps).uniform_(-bound, bound))
        self.imaginary = nn.Parameter(torch.empty(outputs, inputs, taps).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.real, self.imaginary
        weight = torch.cat([torch.cat([a, -b], 1), torch.cat([b, a], 1)])
        return functional.conv1d(x, weight, stride=2, padding=a.shape[2] // 2)


class ToReal(nn.Module):
    """X + jY to (X + Y) / sqrt 2."""

    def forward(self, x: Tensor) -> Tensor:
        real, imaginary = x.chunk(2, 1)
        return (real + imaginary) * math.sqrt(0.5)


def complex_trunk(channels: Sequence[int], taps: int) -> nn.Sequential:
    """[burst, 2, length] to [burst, channel, position]. Batch norm and SiLU act on each part by itself."""
    blocks = [
        nn.Sequential(ComplexConv1d(inputs, outputs, taps), nn.BatchNorm1d(2 * outputs), nn.SiLU())
        for inputs, outputs in pairwise([1, *channels])
    ]
    return nn.Sequential(*blocks, ToReal())
