"""Fit the scorer to a network's fingerprints."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from rffi_inference.fingerprinting import Fingerprinter
from rffi_inference.model import context_of
from rffi_matching.calibration import Calibration, Variation, Weights, family_of
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.fitting.episodes import draw_episodes
from rffi_matching.fitting.labelled import LabelledFleet
from rffi_matching.fitting.variation import adapted, fit_families
from rffi_matching.fitting.weights import STEPS, fit_weights
from rffi_radio.dsp.arrays import Ints
from rffi_radio.front_end import FrontEndSpec
from rffi_training.data.split import day_order
from rffi_training.data.table import Table, groups
from rffi_training.fleets import episode_fleets
from rffi_training.progress import console

BATCH = 4096
EPISODE_FLEETS, EPISODES = 160, 800
OTHER_FAMILIES = 8  # one in this many of their episodes joins a family's own, which steadies the fit of a small one


def fingerprints(fingerprinter: Fingerprinter, table: Table, rows: Ints) -> Fingerprints:
    carrier_hz = np.array([settings.carrier_hz or 0 for settings in table.names.settings])
    batches = np.split(rows, range(BATCH, len(rows), BATCH))
    return Fingerprints.join(fingerprinter(table.bursts.take(own), carrier_hz[table.setting[own]]) for own in batches)


def labelled_fleets(fingerprinter: Fingerprinter, table: Table, rows: Ints | None = None) -> Iterator[LabelledFleet]:
    """One for each receiver and radio setting."""
    day = day_order(table)
    for own in groups(np.arange(len(table)) if rows is None else rows, table.context):
        own = np.concatenate(groups(own, table.device, day))
        setting = context_of(table.names.settings[table.setting[own[0]]]).setting
        yield LabelledFleet(setting, fingerprints(fingerprinter, table, own), table.device[own], day[own])


def covariances(fingerprinter: Fingerprinter, simulated: Table) -> dict[str, Variation]:
    size = fingerprinter.embedding_size
    fleets = list(labelled_fleets(fingerprinter, simulated))
    return fit_families(fleets, size + simulated.bursts.measurements.shape[1], size)


def with_flawless(calibration: Calibration, fingerprinter: Fingerprinter, flawless: Table) -> Calibration:
    heard: dict[str, list[Fingerprints]] = {}
    for fleet in labelled_fleets(fingerprinter, flawless):
        heard.setdefault(family_of(fleet.setting), []).append(fleet.fingerprints)
    return calibration.with_flawless({family: Fingerprints.join(own).mean().values[0] for family, own in heard.items()})


def with_own_fleets(calibration: Calibration, fleets: Sequence[LabelledFleet]) -> Calibration:
    """Blend in how the user's own devices vary."""
    families = dict(calibration.families)
    for fleet in fleets:
        family, weights = family_of(fleet.setting), calibration.weights_of(fleet.setting)
        families[family] = adapted(families.get(family) or calibration.of(fleet.setting), weights, fleet)
    return calibration.model_copy(update={"families": families})


def fitted_calibration(
    families: dict[str, Variation],
    fingerprinter: Fingerprinter,
    spec: FrontEndSpec,
    held: Mapping[str, float],
    cache_dir: Path,
    searched: Calibration | None = None,
) -> Calibration:
    """Fit the scorer's weights for each family, on fleets that neither the network nor the covariances have seen.

    searched: keep its weights, and only calibrate the scores again, which takes a tenth of the time.
    """
    tables = episode_fleets(spec, EPISODE_FLEETS, cache_dir)
    fleets = [fleet for table in tables for fleet in labelled_fleets(fingerprinter, table)]
    episodes, fitted = list(draw_episodes(families, fleets, EPISODES)), {}
    for family in families:
        own = [episode for episode in episodes if episode.family == family]
        others = [episode for episode in episodes if episode.family != family][::OTHER_FAMILIES]
        start = Weights.model_validate({**(searched.weights_of(family).model_dump() if searched else {}), **held})
        fitted[family] = fit_weights(own + others, start, held, () if searched else STEPS, console.print)
    return Calibration(families=families, weights=fitted.pop(next(iter(families))), family_weights=fitted)
