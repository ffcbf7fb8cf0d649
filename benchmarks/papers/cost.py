"""What `rffi train` costs from a cold start: `python -m benchmarks.papers.cost [CASE...]`. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import h5py
import numpy as np
import typer

from benchmarks.papers.common import FLEET_SEED, print_table
from rffi_radio.settings import Protocol
from rffi_radio.simulator.dataset import write_dataset
from rffi_radio.simulator.scene import usual_scene

DEVICES, PACKETS_A_DAY, DAYS = 40, 40, 3
LARGE_DEVICES, LARGE_PACKETS, LARGE_COPIES = 30, 25, 21  # 2.06 GB


def fleet(protocol: Protocol, folder: Path) -> Path:
    write_dataset(folder / "set", usual_scene(protocol, FLEET_SEED), range(DEVICES), range(DAYS), PACKETS_A_DAY)
    return folder / "set"


def lora_rffi_file(folder: Path) -> Path:
    """Copies of a few packets, in LoRa_RFFI's layout: only its size matters."""
    each = LARGE_PACKETS * LARGE_COPIES
    with h5py.File(folder / "set.h5", "w") as file:
        data = file.create_dataset("data", (LARGE_DEVICES * each, 16384), float)
        file["label"] = np.arange(1, LARGE_DEVICES + 1).repeat(each)[None]
        for device in range(LARGE_DEVICES):
            packets = usual_scene("lora", FLEET_SEED).record(device, 0, LARGE_PACKETS)
            starts = packets.start_sample.round().astype(int)
            rows = np.take_along_axis(packets.samples, starts[:, None] + np.arange(8192), 1)
            data[device * each : (device + 1) * each] = np.tile(np.hstack([rows.real, rows.imag]), (LARGE_COPIES, 1))
    return folder / "set.h5"


CASES = {
    "wifi": ("wifi", partial(fleet, "wifi")),
    "lora": ("lora", partial(fleet, "lora")),
    "2gb": ("lora", lora_rffi_file),
}


def measure(case: str) -> list[str]:
    recipe, write = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        data = write(Path(folder))
        started = time.perf_counter()
        command = ["-m", "rffi", "train", data, "--recipe", recipe, "--data-dir", f"{folder}/data"]
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command], stdout=sys.stderr).pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"rffi train failed on {case}")
    return [case, f"{seconds:.0f}", f"{usage.ru_utime + usage.ru_stime:.0f}", f"{usage.ru_maxrss / 1024:.0f}"]


def main(cases: Annotated[list[str] | None, typer.Argument(help=", ".join(CASES))] = None) -> None:
    """Train on 40 simulated devices of 120 packets for each protocol, and on a 2 GB file."""
    print_table("rffi train", ["data", "seconds", "CPU seconds", "peak MB"], map(measure, cases or CASES))


if __name__ == "__main__":
    typer.run(main)
