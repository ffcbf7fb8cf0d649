"""The simulated fleets that models are trained and calibrated on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rffi_radio.front_end import FrontEndSpec
from rffi_radio.simulator.scene import Scene, varied_scene
from rffi_training.data.loading import simulated_table
from rffi_training.data.table import Table
from rffi_training.episodes import BURSTS, DEVICES

# Each use of the simulator has its own seed, so no device serves two purposes.
TRAINING_SEED, CALIBRATION_SEED, EPISODES_SEED, FLAWLESS_SEED, LARGE_EPISODES_SEED = 1, 2, 3, 4, 5
HELD_OUT_SEED = 3000
FLAWLESS_FLEETS = 100
SNRS_DB = (3, 36)


def _retuned(scene: Scene) -> Scene:
    """Every device is put on one carrier offset, so nothing that follows from the offset can tell them apart."""
    oscillator = scene.fleet.oscillator
    centre = oscillator.device * np.random.default_rng(scene.seed).standard_normal()
    return replace(scene, oscillator=oscillator._replace(centre=float(centre), device=0.0))


def _scenes(spec: FrontEndSpec, seed: int, count: int) -> list[Scene]:
    """Half are heard at every SNR. Each of the others has an SNR of its own, as a fixed installation does."""
    steady_db = np.random.default_rng(seed).uniform(12, 34, count).tolist()
    return [
        replace(varied_scene(spec.protocol, seed, number), snr_db=(snr_db - 3, snr_db + 3) if number % 2 else SNRS_DB)
        for number, snr_db in enumerate(steady_db)
    ]


def training_fleets(spec: FrontEndSpec, count: int, cache_dir: Path) -> Table:
    """The devices that the starter models learn from, or the first few fleets of them."""
    scenes = list(map(_retuned, _scenes(spec, TRAINING_SEED, count)))
    return simulated_table(scenes, range(DEVICES), {0: BURSTS, 1: BURSTS}, spec, cache_dir)


def calibration_fleets(spec: FrontEndSpec, count: int, cache_dir: Path) -> Table:
    """Many small fleets, for the covariances between packets, days and devices."""
    scenes = list(map(_retuned, _scenes(spec, CALIBRATION_SEED, count)))
    return simulated_table(scenes, range(8), {0: 4, 1: 4}, spec, cache_dir)


def flawless_fleets(spec: FrontEndSpec, cache_dir: Path) -> Table:
    """Ideal transmitters, heard through many channels and receivers."""
    scenes = [replace(scene, flawless=True, snr_db=(25, 25)) for scene in _scenes(spec, FLAWLESS_SEED, FLAWLESS_FLEETS)]
    return simulated_table(scenes, range(3), {0: 3}, spec, cache_dir)


def episode_fleets(spec: FrontEndSpec, count: int, cache_dir: Path) -> list[Table]:
    """Fleets that are enrolled as users enrol them: a few devices at length as they warm up, or many briefly."""
    scenes, quarter = _scenes(spec, EPISODES_SEED, 3 * count // 4), count // 4
    large = _scenes(spec, LARGE_EPISODES_SEED, quarter)
    return [
        simulated_table(scenes[quarter:], range(24), {0: 15, 1: 4, 2: 4, 3: 4}, spec, cache_dir),
        simulated_table(scenes[:quarter], range(6), {0: 60, 1: 8, 2: 8, 3: 12}, spec, cache_dir),
        simulated_table(large, range(50), {0: 15, 1: 6, 2: 6, 3: 3}, spec, cache_dir),
    ]
