"""Learn from a gallery's own bursts how its fleet varies between packets, days and devices."""

import zlib
from bisect import bisect
from collections.abc import Sequence
from heapq import nsmallest
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rffi_matching.calibration import Variation
from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.plda.covariances import noise_correlation, scaled, without_noise
from rffi_matching.templates import Template

# More of either would cost time and teach little: each is many times the number of directions that matter.
MOST_DEVICES, MOST_BURSTS = 256, 3000
RUN_BURSTS = 10  # the mean of this many in a row shows a device's slow drift
FURTHEST = 2.5  # no device counts as varying by more than this multiple of the median, so an odd one loosens no other
FEWEST_FOR_MEDIAN = 3


class Shown(NamedTuple):
    """A covariance as far as the gallery shows it."""

    covariance: Floats  # [value, value]
    freedom: Floats  # [value]: the degrees of freedom behind it

    def blended(self, prior: Floats, prior_freedom: float, multiple: float = 1.0) -> Floats:
        share = self.freedom / (self.freedom + prior_freedom)
        return scaled(prior, np.sqrt(1 - share)) + multiple * scaled(self.covariance, np.sqrt(share))


class Fleet(NamedTuple):
    packet: Shown
    drift: Shown  # the slow part of `packet`
    day: Shown
    device: Shown
    centre: Floats  # [value]
    errors: Floats  # [value]: a usual burst's


class Grouped(NamedTuple):
    """Fingerprints in runs that share a `group`. The differences within each run are what is measured."""

    prints: Fingerprints
    group: Ints
    device: Ints

    @classmethod
    def join(cls, devices: Sequence[tuple[Fingerprints, Ints]]) -> "Grouped":
        """devices: each one's fingerprints, and their groups."""
        device = np.repeat(np.arange(len(devices)), [len(prints) for prints, _ in devices])
        within = np.concatenate([group for _, group in devices])
        return cls(Fingerprints.join(prints for prints, _ in devices), _runs(device, within), device)

    def in_runs_of(self, count: int) -> Ints:
        """Split each group further, into runs of this many."""
        return _runs(self.group, (np.arange(len(self.group)) - np.searchsorted(self.group, self.group)) // count)


def chosen_to_learn_from(templates: Sequence[Template]) -> list[int]:
    """Chosen by a hash of their ids, so that enrolling one more into a large gallery seldom changes the choice."""
    usable = [at for at, template in enumerate(templates) if not template.pending] or range(len(templates))
    return nsmallest(MOST_DEVICES, usable, key=lambda at: zlib.crc32(templates[at].device_id.encode()))


def days_to_learn_from(templates: Sequence[Template]) -> list[Fingerprints]:
    """Each one's daily means, cut so that no device speaks for the fleet: it may be two radios under one name."""
    changes = np.array([len(template.daily) - 1 for template in templates])
    enough = np.count_nonzero(changes) >= min(FEWEST_FOR_MEDIAN, len(templates))
    most = 1 + int(FURTHEST * np.median(changes[changes > 0])) if enough else 1
    return [template.daily[-most:] if len(template.daily) > most else template.daily for template in templates]


def learn_fleet(variation: Variation, templates: Sequence[Template], means: Fingerprints) -> Fleet:
    """means: each template's, as this receiver would hear it."""
    learner, none = _Learner(noise_correlation(variation), variation.parts), np.zeros_like(variation.noise)
    enough = 1 + bisect(list(accumulate(len(template.kept.day) for template in templates)), MOST_BURSTS)
    bursts = Grouped.join([(template.sample().fingerprints, template.kept.day) for template in templates[:enough]])
    packet, drift = learner.within(bursts, none, variation.packet), Shown(none, none[0])
    if np.bincount(bursts.group).max() >= 2 * RUN_BURSTS:
        quick = learner.within(bursts._replace(group=bursts.in_runs_of(2)), none, variation.packet)
        run = bursts.in_runs_of(RUN_BURSTS)
        whole = np.bincount(run) == RUN_BURSTS
        firsts = np.unique(run, return_index=True)[1][whole]
        runs = Grouped(bursts.prints.means(run)[whole], _runs(bursts.group[firsts]), bursts.device[firsts])
        drift = learner.within(runs, quick.covariance / RUN_BURSTS, none)
    in_a_day = packet.covariance / np.median([template.bursts / template.days for template in templates])
    days = Grouped.join([(own, np.zeros(len(own), int)) for own in days_to_learn_from(templates)])
    day = learner.within(days, in_a_day, variation.day)

    known = np.isfinite(means.errors)
    middle = np.nan_to_num(_quantile(means.values, known, 0.5))
    in_a_mean = (day.blended(variation.day, 1) + in_a_day) / np.median([template.even_days for template in templates])
    away = _drawn_in(known * (means.values - middle), np.diag(variation.device + in_a_mean), np.arange(len(means)))
    shift = away.sum(0) / np.maximum(known.sum(0), 1)
    device = learner.shown(
        known * (away - shift), means.errors, np.maximum(known.sum(0) - 1, 0), in_a_mean, variation.device
    )

    errors = _quantile(np.array([template.kept.usual_errors for template in templates]), known, 0.5)
    return Fleet(packet, drift, day, device, middle + shift, np.where(known.any(0), errors, variation.usual_errors))


class _Learner(NamedTuple):
    correlation: Floats
    parts: list[slice]

    def within(self, grouped: Grouped, steady: Floats, prior: Floats) -> Shown:
        """The covariance within groups, beyond their noise and `steady`."""
        prints, group, device = grouped
        known = np.isfinite(prints.errors)
        members = np.add.reduceat(known, np.unique(group, return_index=True)[1], dtype=int)
        known &= members[group] > 1
        if not known.any():
            return Shown(0 * steady, 0 * steady[0])
        rows = known.any(1)
        changes: Floats = (known * (prints.values - prints.means(group).values[group]))[rows]
        errors = np.where(known, prints.errors, np.inf)[rows]
        usual = np.nan_to_num(_quantile(errors, known[rows], 0.5), nan=1)
        changes = _drawn_in(
            changes, np.diag(steady) + np.diag(self.correlation) * np.maximum(errors, usual) ** 2, device[rows]
        )
        return self.shown(changes, errors, np.maximum(members - 1, 0).sum(0), steady, prior)

    def shown(self, changes: Floats, errors: Floats, freedom: Ints, steady: Floats, prior: Floats) -> Shown:
        """changes, errors: [row, value]. freedom: [value]."""
        signal, doubt = np.zeros(changes.shape), np.zeros_like(prior)
        for part in self.parts:
            if count := int(freedom[part].min()):
                known = np.isfinite(errors[:, part])
                # Rows much noisier than the rest would pass their noise off as variation.
                capped = np.minimum(errors[:, part], _quantile(errors[:, part], known, 0.75))
                usual = np.sqrt(np.sum(known * capped**2, 0) / known.sum(0))
                noise = scaled(self.correlation[part, part], usual) + steady[part, part]
                rows = changes[:, part] * capped / errors[:, part]
                signal[:, part], doubt[part, part] = without_noise(rows, noise, prior[part, part], count)
        return Shown(signal.T @ signal + doubt, freedom.astype(float))


def _drawn_in(changes: Floats, variances: Floats, device: Ints) -> Floats:
    """Shrink the rows of any device that varies far more than the others."""
    _, own = np.unique(device, return_inverse=True)
    measured = np.maximum(np.count_nonzero(changes, axis=1), 1)
    sizes = np.sqrt(np.bincount(own, np.sum(changes**2 / (variances + 1e-30), 1) / measured) / np.bincount(own)) + 1e-9
    return changes * np.minimum(1, FURTHEST * np.median(sizes) / sizes)[own, None]


def _quantile(values: Floats, known: NDArray[np.bool_], share: float) -> Floats:
    """Of each column's known values; NaN where it has none. NumPy's `nanquantile` loops over columns in Python."""
    ordered, place = np.sort(np.where(known, values, np.nan), axis=0), share * np.maximum(known.sum(0) - 1, 0)
    columns = np.arange(values.shape[1])
    return (ordered[np.floor(place).astype(int), columns] + ordered[np.ceil(place).astype(int), columns]) / 2


def _runs(*labels: Ints) -> Ints:
    """Number the runs within which no label changes."""
    return np.r_[0, np.cumsum(np.any(np.diff(labels) != 0, axis=0))]
