"""A bundle's network, on whichever processor was asked for and really works."""

import math
import timeit
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from rffi_inference.sessions import GPU_BATCHES, CpuGraph, Run, cuda_graph
from rffi_inference.sessions import ProviderError as ProviderError
from rffi_radio.dsp.arrays import Floats
from rffi_store.bundle import EMBEDDING, HEAD, Bundle

Provider = Literal["auto", "cpu", "cuda"]

PARITY_TOLERANCE = 1e-3


class Runtime:
    """`cuda` runs every batch on the GPU. `auto` times both at start, and gives the GPU the batches it wins.

    Safe to call from several threads.
    """

    def __init__(self, bundle: Bundle, provider: Provider = "auto", network: str = EMBEDDING) -> None:
        files = bundle.files()
        self._head_graph = files[HEAD]
        self._cpu = CpuGraph(files[network])
        self._gpu: Run = self._cpu
        self.gpu_from = math.inf
        """The smallest batch that goes to the GPU."""
        self.why_cpu: str | None = "the CPU was asked for"
        if provider != "cpu":
            try:
                self._start_gpu(files[network], always=provider == "cuda")
            except ProviderError as error:
                if provider == "cuda":
                    raise
                self.why_cpu = str(error)

    @property
    def provider(self) -> Literal["cpu", "cuda"]:
        return "cpu" if self.why_cpu else "cuda"

    def embed(self, features: Floats) -> Floats:
        """float32 [burst, 2, length] to [burst, output]: the embedding, and then any errors."""
        return self._cpu(features) if len(features) < self.gpu_from else self._gpu(features)

    def logits(self, embedding: Floats) -> Floats:
        """[burst, the embedding and then its errors] to [burst, class]. The papers' heads take no errors."""
        return self._head(np.ascontiguousarray(embedding[:, : self._head.input_shape[0]]))

    def probe(self, bursts: int) -> Floats:
        """Random features, for timing and for comparing processors. They are positive, as errors must be."""
        return np.random.default_rng(0).uniform(0.001, 0.1, (bursts, *self._cpu.input_shape)).astype(np.float32)

    @cached_property
    def _head(self) -> CpuGraph:
        return CpuGraph(self._head_graph)

    def _start_gpu(self, graph: bytes, always: bool) -> None:
        gpu = cuda_graph(graph)
        probe = self.probe(8)
        difference = disagreement(gpu(probe), self._cpu(probe))
        if not difference <= PARITY_TOLERANCE:
            raise ProviderError(f"the GPU's outputs differ from the CPU's by {difference:.2g} of their size")
        self.gpu_from = 0 if always else self._race(gpu)
        if self.gpu_from == math.inf:
            raise ProviderError("CUDA works, but this network is faster on the CPU")
        self._gpu, self.why_cpu = gpu, None

    def _race(self, gpu: Run) -> float:
        probes = {size: self.probe(size) for size in GPU_BATCHES}
        cpu_seconds = {size: seconds_per_call(self._cpu, probes[size]) for size in GPU_BATCHES[:3]}
        per_burst = min(seconds / size for size, seconds in cpu_seconds.items())
        return break_even(per_burst, {size: seconds_per_call(gpu, probe) for size, probe in probes.items()})


def break_even(cpu_seconds_per_burst: float, gpu_seconds: Mapping[int, float]) -> float:
    """The batch size from which the GPU always wins, given that it pads each batch up to a size it was timed at."""
    smallest = math.inf
    sizes = sorted(gpu_seconds, reverse=True)
    for size, below in zip(sizes, [*sizes[1:], 0], strict=True):
        wins_from = math.floor(gpu_seconds[size] / cpu_seconds_per_burst) + 1
        if wins_from > size:
            break
        smallest = max(wins_from, below + 1)
        if wins_from > below + 1:
            break
    return smallest


def seconds_per_call(run: Run, rows: Floats) -> float:
    """The best of several calls; a call that takes long is not repeated."""
    times = timeit.repeat(lambda: run(rows), number=1, repeat=1)
    return min(times + timeit.repeat(lambda: run(rows), number=1, repeat=min(30, int(0.1 / times[0]))))


def disagreement(outputs: Floats, reference: Floats) -> float:
    """The largest difference, as a share of the largest reference value."""
    return float(np.abs(outputs - reference).max() / np.abs(reference).max())
