"""`rffi doctor`: what this installation really runs on."""

import json
from typing import TYPE_CHECKING, Any

import typer

from rffi.options import AsJson, DataDir
from rffi.output import say

if TYPE_CHECKING:
    from rffi_store.bundle import Bundle

app = typer.Typer()

PACKAGES = ("rffi", "numpy", "numba", "onnxruntime", "onnxruntime-gpu", "torch")


@app.command()
def doctor(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Verify the active models, show whether the CPU or a GPU runs them, and compare and time both."""
    import importlib.metadata
    import platform

    from rffi_inference.sessions import cuda_version
    from rffi_service.admin import data_folder as admin
    from rffi_service.config import Config
    from rffi_store.bundle import starter
    from rffi_store.store import PROTOCOLS

    config = Config.load(data_dir=data_dir)
    versions = {"python": platform.python_version()}
    versions |= {name: found.version for name in PACKAGES for found in importlib.metadata.distributions(name=name)}
    if cuda := cuda_version():
        versions["built for CUDA"] = cuda
    in_use = config.models_dir.is_dir()
    models = [_examine(admin.active_bundle(config.data_dir, p) if in_use else starter(p)) for p in PROTOCOLS]
    if as_json:
        print(json.dumps({"versions": versions, "models": models}))
    else:
        print(", ".join(f"{name} {version}" for name, version in versions.items()))
        if {"onnxruntime", "onnxruntime-gpu"} <= versions.keys():
            print("onnxruntime and onnxruntime-gpu overwrite each other: uninstall both, then install one")
        for model in models:
            _show(model)
    if config.provider == "cuda" and models[0]["cuda_fault"]:
        raise ValueError(f"RFFI_PROVIDER is cuda, but {models[0]['cuda_fault']}")


def _examine(bundle: "Bundle") -> dict[str, Any]:
    from rffi_inference.runtime import ProviderError, Runtime, disagreement, seconds_per_call
    from rffi_inference.sessions import GPU_BATCHES
    from rffi_service.admin.starters import starter_advice

    auto, runtimes = Runtime(bundle), {"cpu": Runtime(bundle, "cpu")}
    found: dict[str, Any] = {"name": bundle.name, "provider": auto.provider, "why_cpu": auto.why_cpu}
    found |= {"gpu_from_batch": None if auto.why_cpu else auto.gpu_from, "cuda_fault": None, "gpu_difference": None}
    found["advice"] = starter_advice(bundle)
    try:
        runtimes["cuda"] = Runtime(bundle, "cuda")
        probe = auto.probe(64)
        found["gpu_difference"] = disagreement(runtimes["cuda"].embed(probe), runtimes["cpu"].embed(probe))
    except ProviderError as error:
        found["cuda_fault"] = str(error)
    found["microseconds_per_burst"] = {
        name: {size: round(1e6 * seconds_per_call(runtime.embed, auto.probe(size)) / size, 2) for size in GPU_BATCHES}
        for name, runtime in runtimes.items()
    }
    return found


def _show(model: dict[str, Any]) -> None:
    where = f"the CPU: {model['why_cpu']}" if model["why_cpu"] else f"CUDA from batches of {model['gpu_from_batch']}"
    say("", f"{model['name']}: checksums match; `--provider auto` uses {where}")
    if model["advice"]:
        say(f"  {model['advice']}")
    if model["gpu_difference"] is not None:
        print(f"  the GPU's embeddings are within {model['gpu_difference']:.1e} of the CPU's")
    timings = model["microseconds_per_burst"]
    print(f"  {'batch':<20}" + "".join(f"{size:>9}" for size in timings["cpu"]))
    for name, times in timings.items():
        print(f"  {name + ', us per burst':<20}" + "".join(f"{time:>9.1f}" for time in times.values()))
