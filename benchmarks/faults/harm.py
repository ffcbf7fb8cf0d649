"""Ways in which a receiver damages a packet. Each keeps the packet's length."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rffi_radio.dsp.arrays import Samples


def lose(samples: Samples, at: int, count: int) -> Samples:
    return np.concatenate([samples[:at], samples[at + count :], np.full(len(samples[at:][:count]), samples.mean())])


def blank(samples: Samples, at: int, count: int) -> Samples:
    """As a driver that fills a gap with zeros does, or a squelch."""
    return np.concatenate([samples[:at], np.zeros_like(samples[at:][:count]), samples[at + count :]])


def step_gain(samples: Samples, at: int, change_db: float, settling: float = 0.01) -> Samples:
    """settling: the time constant, in samples."""
    done = 1 - np.exp(-np.maximum(np.arange(len(samples)) - at, 0) / settling)
    return (samples * 10 ** (change_db * done / 20)).astype(np.complex64)


def collide(samples: Samples, at: int, other: Samples, level_db: float) -> Samples:
    added = np.resize(other - other.mean(), len(samples) - at)
    added *= np.abs(samples - samples.mean()).max() / np.abs(added).max() * 10 ** (level_db / 20)
    return np.concatenate([samples[:at], samples[at:] + added])


class Target(NamedTuple):
    samples: Samples
    start: int  # of its burst
    preamble: int  # samples
    at: int  # where to damage it
    other: Samples  # another sender's burst


def _size(most: float, rng: Generator) -> int:
    """From 1, evenly in the logarithm."""
    return int(most ** rng.random())


def _change_db(rng: Generator) -> float:
    return rng.choice([-1, 1]) * rng.uniform(1, 12)


HARMS: dict[str, Callable[[Target, Generator], Samples]] = {
    "one sample lost": lambda t, rng: lose(t.samples, t.at, 1),
    "samples lost": lambda t, rng: lose(t.samples, t.at, _size(t.preamble / 4, rng)),
    "samples zeroed": lambda t, rng: blank(t.samples, t.at, _size(t.preamble / 4, rng)),
    "gain step": lambda t, rng: step_gain(t.samples, t.at, _change_db(rng)),
    "gain step that settles": lambda t, rng: step_gain(t.samples, t.at, _change_db(rng), _size(t.preamble / 30, rng)),
    "missing start": lambda t, rng: blank(t.samples, 0, t.start + _size(t.preamble / 3, rng)),
    "collision": lambda t, rng: collide(t.samples, t.at, t.other, rng.uniform(-25, 10)),
}
