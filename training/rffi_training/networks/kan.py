"""A Kolmogorov-Arnold layer: a learned function on every edge."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

GRID_MARGIN = 0.01
RIDGE = 1e-8


class KANLinear(nn.Module):
    """y_o = sum_i base[o, i] silu(x_i) + scale[o, i] sum_j spline[o, j, i] B_j(x_i)

    B_j are the `grid + order` B-splines of degree `order` on each input's own knots, which start even on [-1, 1].
    """

    knots: Tensor  # [grid + 2 order + 1, input]

    def __init__(self, inputs: int, outputs: int, grid: int = 5, order: int = 3, grid_eps: float = 0.02) -> None:
        super().__init__()
        self.grid, self.order, self.grid_eps = grid, order, grid_eps
        even = torch.arange(-order, grid + order + 1) * 2 / grid - 1
        self.register_buffer("knots", even[:, None].repeat(1, inputs))
        bound = 1 / math.sqrt(inputs)  # Kaiming uniform, as nn.Linear has it
        self.base = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.scale = nn.Parameter(torch.empty(outputs, 1, inputs).uniform_(-bound, bound))
        self.spline = nn.Parameter(torch.empty(outputs, grid + order, inputs).uniform_(-0.05, 0.05) / grid)

    def forward(self, x: Tensor) -> Tensor:
        # sum_j c_j (S_j - S_j+1) = sum_j (c_j - c_j-1) S_j: the difference moves to the weights, which export folds.
        weights = self.scale * self.spline
        rises = functional.pad(weights, (0, 0, 0, 1)) - functional.pad(weights, (0, 0, 1, 0))
        splines = functional.linear(smooth_steps(x, self.knots, self.order).flatten(1), rises.flatten(1))
        return functional.linear(functional.silu(x), self.base) + splines

    @torch.no_grad()
    def update_grid(self, x: Tensor) -> None:
        """Move the knots to where the inputs x [row, input] lie, and refit each edge to the function it had.

        The refit is by least squares, in doubles on the CPU, with a ridge: an input that never varies is no fault.
        """
        x = x.cpu().double()
        low, high = x.amin(0) - GRID_MARGIN, x.amax(0) + GRID_MARGIN
        shares = torch.linspace(0, 1, self.grid + 1, dtype=x.dtype)
        inner = torch.lerp(x.quantile(shares, dim=0), low + shares[:, None] * (high - low), self.grid_eps)
        reach = torch.arange(1, self.order + 1)[:, None] * (high - low) / self.grid
        knots = torch.cat([inner[0] - reach.flip(0), inner, inner[-1] + reach])

        old, new = b_splines(x, self.knots.to(x), self.order), b_splines(x, knots, self.order)
        gram = torch.einsum("rji,rki->ijk", new, new) + RIDGE * len(x) * torch.eye(new.shape[1])
        old_in_new = torch.linalg.solve(gram, torch.einsum("rji,rki->ijk", new, old))
        self.spline.copy_(torch.einsum("ijk,oki->oji", old_in_new, self.spline.to(x)))
        self.knots.copy_(knots)

    def outside_grid(self, x: Tensor) -> Tensor:
        """Which of x [row, input] lie beyond the grid, where the splines fade out and leave only the base path."""
        return (x < self.knots[self.order]) | (x > self.knots[-1 - self.order])

    def penalties(self) -> tuple[Tensor, Tensor]:
        """The L1 norm of the edges' mean absolute spline weights, and the entropy of their shares of it."""
        edges = self.spline.abs().mean(1)
        total = edges.sum()
        return total, torch.special.entr((edges / total).clamp_min(1e-30)).sum()


def smooth_steps(x: Tensor, knots: Tensor, order: int) -> Tensor:
    """S_j(x) = sum over i >= j of B_i(x), as [row, step, input].

    Summing the Cox-de Boor recursion gives S_j <- S_j+1 + (S_j - S_j+1) (x - t_j) / (t_j+k - t_j), starting from
    clipped ramps. It needs no comparisons, and half the graph nodes.
    """
    x = x[:, None]

    def ramps(degree: int) -> Tensor:
        return (x - knots[:-degree]) * (knots[degree:] - knots[:-degree]).reciprocal()

    steps = ramps(1).clamp(0, 1)
    for degree in range(2, order + 1):
        later = steps[:, 1:]
        steps = later + (steps[:, :-1] - later) * ramps(degree)
    return steps


def b_splines(x: Tensor, knots: Tensor, order: int) -> Tensor:
    """B_j(x) as [row, spline, input]."""
    return -smooth_steps(x, knots, order).diff(dim=1)
