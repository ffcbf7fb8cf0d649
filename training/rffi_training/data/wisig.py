"""WiSig's compact subsets (ManySig and its kin) and ManySig-ZF: rows that are already a network's input."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rffi_radio.bursts import Burst, Bursts
from rffi_radio.dsp.arrays import Samples
from rffi_radio.front_end import FrontEndSpec
from rffi_radio.protocols.wifi.equalisation import ROW_LENGTH, Equaliser, unit_power
from rffi_radio.protocols.wifi.wisig import WISIG_RATE_HZ
from rffi_radio.settings import RadioSettings
from rffi_training.data.plain_pickle import load_plain
from rffi_training.data.table import Labelled

SUFFIXES = (".pkl", ".pickle")
SETTINGS = RadioSettings(protocol="wifi", sample_rate=WISIG_RATE_HZ, center_frequency=2462e6)
AXES = ("tx_list", "rx_list", "capture_date_list", "equalized_list")
PERIOD = 20  # of the short training field, in samples of a row
STEADY = slice(25, 165)  # with a period added, still clear of both ends of the field


class EqualiserNotHeld(ValueError):
    """The file has no rows equalised as the front end asks. `held` lists those that it has."""

    def __init__(self, path: Path, wanted: Equaliser, held: list[Equaliser]) -> None:
        super().__init__(
            f"{path.name} holds rows for equaliser {' and '.join(held)}, not {wanted}; "
            "WiSig rows hold no whole long training symbol, so they cannot be equalised again"
        )
        self.held = held


def read_wisig(path: Path, spec: FrontEndSpec) -> Iterator[Labelled]:
    if spec.representation != "wisig":
        raise ValueError(
            f"WiSig rows are too short for the {spec.protocol} `{spec.representation}` representation, "
            "which needs a whole preamble; use the recipe wifi-paper"
        )
    content = load_plain(path)
    try:
        devices, receivers, days, kinds = (np.asarray(content[axis]).tolist() for axis in AXES)
        # WiSig's own files hold raw rows (0), or those and MMSE ones. Equalised rows alone are the ZF repackaging's.
        equalised: Equaliser = "zf" if len(kinds) == 1 else "mmse"
        held: list[Equaliser] = [equalised if kind else "none" for kind in kinds]
        if spec.equaliser not in held:
            raise EqualiserNotHeld(path, spec.equaliser, held)
        for r, receiver in enumerate(receivers):
            settings = SETTINGS.but(receiver=str(receiver))
            for t, d in np.ndindex(len(devices), len(days)):
                cell = content["data"][t][r][d]
                if len(cell) and len(rows := _rows(cell[held.index(spec.equaliser)])):
                    yield Labelled(_bursts(rows, spec.keep_cfo), settings, str(devices[t]), str(days[d]))
    except (LookupError, TypeError) as error:
        raise ValueError(f"{path.name} is not a WiSig dict of data[tx][rx][day][eq]: {error!r}") from None


def _rows(cell: Any) -> Samples:
    values = np.asarray(cell)
    if values.size and values.shape[1:] != (ROW_LENGTH, 2):
        raise TypeError(f"a cell has shape {values.shape}, not (n, {ROW_LENGTH}, 2)")
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, 2 * ROW_LENGTH).view(np.complex64)
    return unit_power(rows[np.isfinite(rows).all(1) & rows.any(1)])


def _bursts(rows: Samples, keep_cfo: bool) -> Bursts:
    """The carrier offset and SNR come from how the short training field repeats. There are no measurements."""
    early, late = rows[:, STEADY], rows[:, PERIOD:][:, STEADY]
    product = (late * early.conj()).sum(1)
    likeness = np.abs(product) / (np.linalg.norm(early, axis=1) * np.linalg.norm(late, axis=1) + 1e-9)
    likeness = likeness.clip(1e-6, 1 - 1e-6)
    radians_per_sample = np.angle(product) / PERIOD
    if not keep_cfo:
        rows = rows * np.exp(-1j * np.outer(radians_per_sample, np.arange(ROW_LENGTH)))
    offsets_hz, snrs_db = radians_per_sample * WISIG_RATE_HZ / (2 * np.pi), 10 * np.log10(likeness / (1 - likeness))
    records = [
        Burst(start_sample=0, cfo_hz=cfo_hz, snr_db=snr_db, clipped=0, first_sample=0, stop_sample=ROW_LENGTH)
        for cfo_hz, snr_db in zip(offsets_hz.tolist(), snrs_db.tolist(), strict=True)
    ]
    nothing = np.empty((len(rows), 0), np.float32)
    return Bursts.of(records, np.stack([rows.real, rows.imag], 1), nothing, nothing, frame_length=0)
