"""One address's recent packets, and how any group of them scores against its owner's templates."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rffi_matching.fingerprints import Fingerprints, Floats, Ints, evenly
from rffi_matching.gallery import Gallery
from rffi_matching.ranking import NOBODY
from rffi_matching.scorer import Scorer
from rffi_matching.templates import ENOUGH_BURSTS, Context

Mask = NDArray[np.bool_]

# The thresholds of this package were fitted where a near stranger's template scored this much against a device.
# A gallery that gives strangers lower scores gives its own devices' bad days lower ones too.
NEAR_STRANGER, LARGEST_UNIT = -2.0, 3.0
COHORT = 64
# A mean that is far under this fits nearly any radio of the fleet, and must not outvote a clearer receiver's.
CLEAR_DB = 13.0
TELLING_DB = 18.0  # the SNR of a mean that shows nearly any other radio: 20 packets at 5 dB

_units: WeakKeyDictionary[Scorer, float] = WeakKeyDictionary()


class Receptions(NamedTuple):
    """A reception is one packet as one receiver heard it. Packets are numbered from 0, in order of time."""

    packet: Ints  # [reception]
    context: Ints  # [reception]: its place in `contexts`
    contexts: Sequence[Context]
    fingerprints: Fingerprints
    hardware: Floats  # [reception]: its own score
    drift_ppm: Floats  # [reception]: from the template's carrier offset
    passed_over: Ints  # [packet]: how many that fitted the owner came just before it, and were not kept
    times_s: Floats  # [packet]

    def packet_scores(self) -> Floats:
        """[packet]. Receivers have their own noise and channels, so their log-likelihood ratios add."""
        return np.bincount(self.packet, self.hardware, len(self.passed_over)).astype(float)


def template_of(gallery: Gallery, context: Context, device_id: str, fewest: int = ENOUGH_BURSTS) -> int:
    """The device's place in that context's scorer, or NOBODY if too little is known of it there."""
    scorer = gallery.scorers.get(context)
    if scorer is None or (index := scorer.index.get(device_id)) is None:
        return NOBODY
    return index if scorer.templates[index].bursts >= fewest else NOBODY


def score_unit(scorer: Scorer) -> float:
    """The scale of this gallery's scores, from how its devices score as one another (cohort normalisation)."""
    if scorer not in _units:
        some = evenly(len(scorer.templates), COHORT)
        others = np.column_stack([np.roll(some, step) for step in range(1, min(5, len(some)))] or [some])
        near = np.quantile(scorer.score(scorer.means[some], others).hardware, 0.75)
        _units[scorer] = float(np.clip(near / NEAR_STRANGER, 1, LARGEST_UNIT))
    return _units[scorer]


class Judge(NamedTuple):
    """Scores in units of `score_unit`."""

    gallery: Gallery
    device_id: str
    fewest: int = ENOUGH_BURSTS  # of a template that is compared with

    def each(self, context: Context, fingerprints: Fingerprints) -> tuple[Floats, Floats]:
        """Return each one's hardware score and its drift in ppm; zeros if the device has no template there."""
        if (template := template_of(self.gallery, context, self.device_id, self.fewest)) == NOBODY:
            return np.zeros(len(fingerprints)), np.zeros(len(fingerprints))
        hardware, drift_ppm = score_against(self.gallery.scorers[context], fingerprints, [template] * len(fingerprints))
        return hardware, drift_ppm

    def again(self, heard: Receptions) -> Receptions:
        """With their scores worked out afresh."""
        hardware, drift_ppm = np.zeros((2, len(heard.packet)))
        for number, context in enumerate(heard.contexts):
            if (here := heard.context == number).any():
                hardware[here], drift_ppm[here] = self.each(context, heard.fingerprints[here])
        return heard._replace(hardware=hardware, drift_ppm=drift_ppm)

    def together(
        self, heard: Receptions, groups: Sequence[Mask], picked: Sequence[float] = (), *, retired: bool = False
    ) -> Floats:
        """[group]: the score of each group of packets, as one radio's. retired: against its earlier radios instead.

        Each receiver's mean is scored. That averages the noise away, and counts what the packets share only once: the
        day, and the channel. Adding up their own scores would count a fade again for every packet that it touches.

        picked: for each group that was chosen by its scores, the share of the packets that were left out. Packets that
        are chosen for their noise have that noise in common, so about this share of its variance stays in their mean.
        """
        (scores, clarity), chosen = np.zeros((2, len(heard.contexts), len(groups))), np.array(groups)[:, heard.packet]
        for number, context in enumerate(heard.contexts):
            group, rows = np.nonzero(chosen & (heard.context == number))
            if len(rows):
                means = heard.fingerprints[rows].means(group)
                present, counts = np.unique(group, return_counts=True)
                if len(picked):
                    means.errors[:] *= np.sqrt(1 + counts * np.array(picked)[present])[:, None]
                scores[number, present] = self._as_retired(context, means) if retired else self.each(context, means)[0]
                clarity[number, present] = 1 / (1 + means.noise_power * 10 ** (CLEAR_DB / 10))
        return np.sum(scores * clarity, axis=0) / np.maximum(clarity.max(0), 1e-9)

    def _as_retired(self, context: Context, means: Fingerprints) -> Floats:
        scorer = self.gallery.scorers.get(context)
        known = enumerate(scorer.templates if scorer else ())
        old = [at for at, template in known if template.retired and template.device_id == self.device_id]
        if not (scorer and old):
            return np.zeros(len(means))
        return np.max([score_against(scorer, means, [template] * len(means))[0] for template in old], axis=0)


def score_against(scorer: Scorer, fingerprints: Fingerprints, templates: Sequence[int] | Ints) -> Floats:
    """[hardware score or drift in ppm, burst]: each against its own template. What is not a number says nothing."""
    scores = scorer.score(fingerprints, np.array(templates, np.int64).reshape(-1, 1))
    both = np.array([scores.hardware[:, 0] / score_unit(scorer), scores.drift_ppm[:, 0]])
    return np.where(np.isfinite(both), both, 0)
