"""What is known of bursts once their samples are gone."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rffi_matching.kernels import compiled

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

_LEADING = 3  # columns before the values


class Fingerprints:
    """For each burst: its carrier offset, its SNR, and its hardware fingerprint, which no retuning changes.

    The hardware fingerprint is `values`, each with a standard error. Those measured on the preamble come first, then
    those measured on the rest of the frame. A value that a burst lacks is 0, and its error is infinite.
    """

    __slots__ = ("rows",)

    def __init__(self, rows: NDArray[np.float32]) -> None:
        self.rows = rows  # [burst, column], as it is stored

    @classmethod
    def of(
        cls,
        values: Floats,
        errors: float | Floats,
        cfo_hz: float | Floats,
        carrier_hz: float | Floats,
        snr_db: float | Floats,
    ) -> Self:
        """values, errors: [burst, value]."""
        prints = cls(np.empty((len(values), _LEADING + 2 * values.shape[1]), np.float32))
        prints.cfo_hz[:], prints.carrier_hz[:], prints.snr_db[:] = cfo_hz, carrier_hz, snr_db
        prints.values[:], prints.errors[:] = values, errors
        return prints

    @classmethod
    def unknown(cls, size: int, cfo_hz: Floats, carrier_hz: float | Floats, snr_db: Floats) -> Self:
        """Bursts that lack all of their `size` values, for now."""
        return cls.of(np.zeros((len(cfo_hz), size), np.float32), np.inf, cfo_hz, carrier_hz, snr_db)

    @classmethod
    def join(cls, parts: Iterable["Fingerprints"]) -> Self:
        return cls(np.concatenate([part.rows for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | list[int] | Ints | NDArray[np.bool_]) -> Self:
        return type(self)(np.ascontiguousarray(self.rows[which]))

    def __iter__(self) -> Iterator[Self]:
        return (self[at : at + 1] for at in range(len(self)))

    def copy(self) -> Self:
        return type(self)(self.rows.copy())

    def spread(self, most: int) -> Self:
        """An even sample of at most this many."""
        return self[evenly(len(self), most)]

    @property
    def cfo_hz(self) -> Floats:
        return self.rows[:, 0]

    @property
    def carrier_hz(self) -> Floats:
        """0 where it is unknown."""
        return self.rows[:, 1]

    @property
    def snr_db(self) -> Floats:
        return self.rows[:, 2]

    @property
    def values(self) -> Floats:
        return self.rows[:, _LEADING : (self.rows.shape[1] + _LEADING) // 2]

    @property
    def errors(self) -> Floats:
        return self.rows[:, (self.rows.shape[1] + _LEADING) // 2 :]

    @property
    def noise_power(self) -> Floats:
        """Over the signal's power."""
        return 10 ** (-self.snr_db.astype(np.float64) / 10)

    def offsets_at(self, carrier_hz: float) -> Floats:
        """The offsets that the same oscillators would show at `carrier_hz`; unchanged where a carrier is unknown."""
        own = self.carrier_hz.astype(np.float64)
        return self.cfo_hz * np.divide(carrier_hz, own, out=np.ones_like(own), where=own * carrier_hz > 0)

    def offsets_ppm(self, usual_carrier_hz: float) -> Floats:
        return self.cfo_hz / self.hertz_per_ppm(usual_carrier_hz)

    def hertz_per_ppm(self, usual_carrier_hz: float) -> Floats:
        return 1e-6 * np.where(self.carrier_hz > 0, self.carrier_hz, np.float64(usual_carrier_hz))

    def without_drift(self, drift_ppm: float, usual_carrier_hz: float) -> Self:
        """As their receiver would have measured them before it drifted."""
        corrected = self.copy()
        corrected.cfo_hz[:] -= drift_ppm * self.hertz_per_ppm(usual_carrier_hz)
        return corrected

    def mean(self) -> Self:
        """One row. Its errors and its SNR are those of the mean, and so better than any one burst's."""
        return self.means(np.zeros(len(self), int))

    def means(self, group: Ints) -> Self:
        """A row for each run of bursts with the same `group`."""
        group, carrier_hz = np.asarray(group, np.int64), float(self.carrier_hz.max())
        values, errors = _weighted_means(np.ascontiguousarray(self.values), np.ascontiguousarray(self.errors), group)
        cfo_hz, noise = _weighted_means(self.offsets_at(carrier_hz)[:, None], np.sqrt(self.noise_power)[:, None], group)
        return self.of(values, errors, cfo_hz[:, 0], carrier_hz, -20 * np.log10(noise[:, 0]))


@compiled
def _weighted_means(values: Floats, errors: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Return the mean of each run of rows with the same `group`, and its standard error.

    Noisy rows count for less. Clean ones count alike, since it is not their noise that sets them apart.
    """
    stops, columns = np.flatnonzero(np.append(group[1:] != group[:-1], True)) + 1, values.shape[1]
    means, spreads, first = np.zeros((len(stops), columns)), np.zeros((len(stops), columns)), 0
    for run, stop in enumerate(stops):
        precision = 1 / errors[first:stop].astype(np.float64) ** 2
        usual, total = precision.sum(0) / (stop - first) + 1e-30, np.zeros(columns)
        for row in range(stop - first):
            for column in range(columns):
                inverse = 1 / (precision[row, column] + usual[column])
                weight = precision[row, column] * inverse
                total[column] += weight
                means[run, column] += weight * values[first + row, column]
                spreads[run, column] += weight * inverse
        for column in range(columns):
            known = total[column] > 0
            means[run, column] = means[run, column] / total[column] if known else 0.0
            spreads[run, column] = np.sqrt(spreads[run, column]) / total[column] if known else np.inf
        first = int(stop)
    return means, spreads


class Dated(NamedTuple):
    """Fingerprints, and the Unix time at which each burst was captured."""

    fingerprints: Fingerprints
    times_s: Floats


def evenly(count: int, most: int) -> Ints:
    """At most `most` of the numbers under `count`, evenly spaced."""
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).astype(int)
