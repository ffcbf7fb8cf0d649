"""One ONNX graph with one input and one output, run on the CPU or replayed on a GPU."""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np
import onnxruntime as ort

from rffi_radio.dsp.arrays import Floats

Run = Callable[[Floats], Floats]

CPU_BATCH = 256  # bounds the activations' memory, and keeps a small network's in the cache
GPU_BATCHES = (1, 8, 64, 512, 4096)
CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {
    "enable_cuda_graph": "1",  # one launch for the whole network
    "use_tf32": "0",  # TF32 keeps 10 bits of mantissa, which would shift fingerprints
    "cudnn_conv_algo_search": "HEURISTIC",  # the exhaustive search can take 600 ms a shape
}


class ProviderError(ValueError):
    """CUDA was asked for and does not work."""


def open_session(graph: bytes, provider: str | tuple[str, dict[str, str]] = "CPUExecutionProvider") -> Any:
    """One thread, since the service scales by workers; and no silent retry on another provider."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(graph, options, providers=[provider], enable_fallback=0)


class CpuGraph:
    def __init__(self, graph: bytes) -> None:
        self._session = session = open_session(graph)
        (source,), (result,) = session.get_inputs(), session.get_outputs()
        self._input, self._outputs = source.name, [result.name]
        self.input_shape: tuple[int, ...] = tuple(source.shape[1:])
        self._width = result.shape[1]

    def __call__(self, rows: Floats) -> Floats:
        if 0 < len(rows) <= CPU_BATCH:
            return self._session.run(self._outputs, {self._input: rows})[0]
        return _in_batches(self, rows, CPU_BATCH, self._width)


class BoundGraph:
    """Pads each batch to one of a few sizes, whose buffers are bound once on the device and warmed at once.

    A CUDA graph replays fixed addresses and shapes. Not safe to call from two threads.
    """

    def __init__(self, session: Any, device: str, sizes: tuple[int, ...]) -> None:
        self._session, self._sizes = session, sizes
        (source,), (result,) = session.get_inputs(), session.get_outputs()
        self._width = result.shape[1]
        self._slots = {}
        for size in sizes:
            padded = np.zeros((size, *source.shape[1:]), np.float32)
            inputs = ort.OrtValue.ortvalue_from_shape_and_type(padded.shape, np.float32, device, 0)
            outputs = ort.OrtValue.ortvalue_from_shape_and_type((size, self._width), np.float32, device, 0)
            binding = session.io_binding()
            binding.bind_ortvalue_input(source.name, inputs)
            binding.bind_ortvalue_output(result.name, outputs)
            options = ort.RunOptions()
            options.add_run_config_entry("gpu_graph_id", str(size))
            self._slots[size] = padded, inputs, outputs, binding, options
            self(padded)

    def __call__(self, rows: Floats) -> Floats:
        count = len(rows)
        if not 0 < count <= self._sizes[-1]:
            return _in_batches(self, rows, self._sizes[-1], self._width)
        padded, inputs, outputs, binding, options = self._slots[next(size for size in self._sizes if size >= count)]
        padded[:count] = rows
        inputs.update_inplace(padded)
        binding.synchronize_inputs()
        self._session.run_with_iobinding(binding, options)
        binding.synchronize_outputs()
        return outputs.numpy()[:count].copy()


def cuda_graph(graph: bytes) -> Run:
    """Return the graph warmed on the first GPU, or raise ProviderError with the cause."""
    if CUDA not in ort.get_available_providers():
        raise ProviderError(
            "this build of ONNX Runtime has no CUDA provider; on x86-64 Linux or Windows, "
            "run pip install '.[cuda]' in rffi's source folder"
        )
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        raise ProviderError("no NVIDIA driver is installed, so CUDA cannot be used") from None
    bound = _gpu_thread().submit(_bind_on_gpu, graph).result()
    return lambda rows: _gpu_thread().submit(bound, rows).result()


def _bind_on_gpu(graph: bytes) -> BoundGraph:
    try:
        with redirect_stdout(sys.stderr):  # it prints each library that it cannot load, and stdout may be JSON
            ort.preload_dlls()
        session = open_session(graph, (CUDA, CUDA_OPTIONS))
        if session.get_providers()[0] == CUDA:  # without its libraries, the session opens on the CPU and says nothing
            return BoundGraph(session, "cuda", GPU_BATCHES)
    except Exception as error:  # ONNX Runtime's errors share no other base class
        raise ProviderError(f"CUDA failed to start: {error}") from error
    raise ProviderError(
        f"the libraries of CUDA {cuda_version()} or cuDNN did not load, or the driver is too old for them; "
        "in rffi's source folder, run pip install '.[cuda]'"
    )


def cuda_version() -> str | None:
    """That which this build of ONNX Runtime needs."""
    return getattr(ort, "cuda_version", None) or None


@cache
def _gpu_thread() -> ThreadPoolExecutor:
    """A session that uses CUDA graphs may not be run from several threads, so one thread does all GPU work."""
    return ThreadPoolExecutor(1, "gpu")


def _in_batches(run: Run, rows: Floats, size: int, width: int) -> Floats:
    results = np.empty((len(rows), width), np.float32)
    for first in range(0, len(rows), size):
        results[first : first + size] = run(rows[first : first + size])
    return results
