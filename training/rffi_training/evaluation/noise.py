"""Accuracy against SNR: the test bursts again with white noise added, through the whole front end."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import evenly
from rffi_radio.bursts import Burst, Bursts
from rffi_radio.dsp.arrays import Floats, Ints, Samples
from rffi_radio.front_end import FrontEnd
from rffi_radio.samples import decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import preamble_samples
from rffi_radio.streams.scanning import Scanner
from rffi_training.data.loading import Source
from rffi_training.evaluation.trial import Trial

LEVELS_DB = (30, 25, 20, 15, 10, 5, 0)
LEAST_STEP_DB = 2  # a level this near the recording's own would only repeat its point
MOST_BURSTS = 300  # which gives each share to within 6 points


class Point(NamedTuple):
    """Shares of the enrolled devices' bursts. One that the noise hides from the front end counts as wrong."""

    snr_db: float
    added_noise: bool
    bursts: int
    accuracy: float
    rank1: float
    genuine_accepted: float


def noise_sweep(trial: Trial, source: Source) -> list[Point]:
    """The bursts as recorded, then at each lower level. The enrolments stay as they were recorded."""
    genuine = trial.split.test[trial.genuine]
    rows = genuine[evenly(len(genuine), MOST_BURSTS)]
    bursts, random = trial.table.bursts.take(rows), np.random.default_rng(0)
    own_db = float(np.median(bursts.snr_db))
    levels = [level for level in LEVELS_DB if level <= own_db - LEAST_STEP_DB]
    if source.has_samples:
        noisy = _through_front_end(trial.judge.model.front_end, source, rows, levels, random)
    else:
        noisy = [(_noisy_rows(bursts, level, random), rows) for level in levels]
    points = [_point(trial, bursts, rows, len(rows), round(own_db, 1), added_noise=False)]
    return points + [
        _point(trial, *one, len(rows), db, added_noise=True) for db, one in zip(levels, noisy, strict=True)
    ]


def _point(trial: Trial, bursts: Bursts, rows: Ints, sent: int, snr_db: float, added_noise: bool) -> Point:
    if not len(rows):
        return Point(snr_db, added_noise, sent, 0, 0, 0)
    table, truth = trial.table, trial.table.device[rows]
    table = replace(table, bursts=bursts, device=truth, day=table.day[rows], setting=table.setting[rows])
    _, _, named, verdicts = trial.judge(table, np.arange(len(rows)))
    right = verdicts.candidate == truth
    shares = (float(good.sum() / sent) for good in (named == truth, right, right & verdicts.accepted))
    return Point(snr_db, added_noise, sent, *shares)


def _missing_noise(snr_db: float | Floats, level_db: float, oversampling: float = 1) -> Floats:
    """The power to add, as a share of that of the noisy burst. An SNR counts only the noise in the signal's band."""
    held, wanted = oversampling * 10 ** (-np.asarray(snr_db) / 10), oversampling * 10 ** (-level_db / 10)
    return np.maximum(wanted - held, 0) / (1 + held)


def _noisy_rows(bursts: Bursts, level_db: float, random: np.random.Generator) -> Bursts:
    """WiSig's rows are a network's input already, at unit power, so their noise comes after the equaliser."""
    power = _missing_noise(bursts.snr_db, level_db)[:, None, None]
    rows = (bursts.features + np.sqrt(power / 2) * random.standard_normal(bursts.features.shape)) / np.sqrt(1 + power)
    noisy = replace(bursts, table=bursts.table.copy(), features=rows.astype(np.float32))
    noisy.snr_db[:] = np.minimum(bursts.snr_db, level_db)
    return noisy


def _through_front_end(
    front_end: FrontEnd, source: Source, rows: Ints, levels: list[int], random: np.random.Generator
) -> list[tuple[Bursts, Ints]]:
    """For each level: the bursts that are still usable, and their rows."""
    found: list[dict[int, Bursts]] = [{} for _ in levels]
    for row, burst, samples, first, settings in _frames(front_end, source, set(rows.tolist())) if levels else ():
        start = max(0, round(burst.start_sample) - first)
        power = samples[start : start + preamble_samples(settings)].var()
        for level, kept in zip(levels, found, strict=True):
            share = _missing_noise(burst.snr_db, level, settings.sample_rate / settings.signal_bandwidth_hz)
            noise = random.standard_normal(2 * len(samples), np.float32).view(np.complex64)
            noisy = samples + noise * np.float32(np.sqrt(power * share / 2))
            again = front_end.read(noisy, settings, only_first=True).bursts
            if again.usable().any():
                kept[row] = again
    return [(Bursts.join([front_end.nothing(), *kept.values()]), np.array(list(kept), int)) for kept in found]


def _frames(
    front_end: FrontEnd, source: Source, wanted: set[int]
) -> Iterator[tuple[int, Burst, Samples, int, RadioSettings]]:
    """Read the data as its table did, and yield those rows: each with its samples, and where they start."""
    sources, numbers, last = (
        (replace(source, path=path) for path in (source.path, source.test) if path),
        count(),
        max(wanted),
    )
    for stretch in chain.from_iterable(one.stretches() for one in sources):
        settings, scanner = stretch.settings, Scanner(stretch.settings, front_end, cutting=True)
        for piece in chain(chain.from_iterable(map(scanner.feed, stretch.chunks)), scanner.finish()):
            records = piece.bursts.records()
            for at, row in zip(np.flatnonzero(piece.bursts.usable()), numbers, strict=False):
                if row in wanted:
                    first, packet = int(records[at].first_sample), settings.packet_samples
                    first -= first % (packet or 1)
                    data = piece.between(first, first + packet if packet else piece.frame_stops[at])
                    yield row, records[at], decode(data, settings.datatype), first, settings
                if row == last:
                    return
