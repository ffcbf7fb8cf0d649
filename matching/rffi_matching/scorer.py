"""Scores bursts against the devices that can be recognised in one context."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from rffi_matching.calibration import Variation, Weights
from rffi_matching.decisions import Comparison, Evidence
from rffi_matching.fingerprints import Fingerprints, Floats, Ints
from rffi_matching.offsets import fit_oscillators, fleet_likelihoods
from rffi_matching.plda.fleet import Fleet, chosen_to_learn_from, learn_fleet
from rffi_matching.plda.ratios import Placed
from rffi_matching.plda.space import Space, fit_space
from rffi_matching.plda.trust import company_of, lines, slacks
from rffi_matching.ranking import NOBODY, Scores, score_bursts
from rffi_matching.receivers import Member
from rffi_matching.templates import Template

# A burst is weak if a device's own would score under this on average, as one in six then falls short of an accept.
# Noise must have taken NOISE_COST of that score, or it is not the cause.
WEAK_SCORE, NOISE_COST = 4.0, 1.0


class Learned(NamedTuple):
    """What a gallery has taught the scorer, which takes most of the time that building one does."""

    templates: list[Template]
    means: bytes  # as they were heard here
    fleet: Fleet
    oscillators: Floats


class Scorer:
    def __init__(
        self,
        variation: Variation,
        weights: Weights,
        members: Sequence[Member],
        drift_ppm: float = 0.0,
        earlier: "Scorer | None" = None,
        relearn: bool = True,
    ) -> None:
        """earlier: this context's scorer under the same bundle. What it learned is used again if it still holds.

        relearn: if false, it is used again even if it does not, and this scorer is `outdated`.
        """
        self.templates = templates = [member.template for member in members]
        self.index = {template.device_id: at for at, template in enumerate(templates) if not template.retired}
        own = [member.template for member in members if not (member.carried or member.template.retired)]
        self.enrolled_here, self.active_here = len(own), sum(not template.pending for template in own)
        self.means = means = Fingerprints.join(member.mean for member in members)

        chosen = chosen_to_learn_from(templates)
        some, their_means = [templates[at] for at in chosen], means[chosen]
        holds = earlier is None or earlier.learned[:2] == (some, their_means.rows.tobytes())
        self.outdated = not (holds or relearn)
        if earlier and (holds or self.outdated):
            self.learned: Learned = earlier.learned
        else:
            fleet = learn_fleet(variation, some, their_means)
            self.learned = Learned(
                some, their_means.rows.tobytes(), fleet, fleet_likelihoods(variation, some, their_means)
            )
        self._weights = weights
        unchanged = earlier and earlier.learned is self.learned and earlier._weights is weights
        self.space: Space = (
            earlier.space if earlier and unchanged else fit_space(variation, weights, self.learned.fleet)
        )
        points, noisiness = self.space.project(means.values), self.space.noisiness(means)
        shared = np.isfinite(noisiness).all(0)
        self.company = company_of(points[:, shared], chosen, self.space.usual_distance[int(shared.all())])
        own_lines, self._slack = lines(self.company, weights), float(slacks(self.company, weights).mean())
        slope, bias = own_lines.mean(0)
        self._weak_below = min((WEAK_SCORE - bias) / slope, self.space.noiseless_ratio() - NOISE_COST / slope)
        placed = _place(self.space, members, points, noisiness, variation)
        self._placed = Placed(*placed, own_lines, float(weights.slope_against), float(weights.knee_against))
        posterior = self.learned.oscillators * weights.oscillators
        self._oscillators = fit_oscillators(variation, posterior, templates, means, drift_ppm)

    def score(self, fingerprints: Fingerprints, asked: Ints, search: bool = False, left_out: int = NOBODY) -> Scores:
        """asked: [burst, place], numbers of templates. search: add each burst's likeliest others."""
        return score_bursts(fingerprints.rows, asked, search, left_out, self._placed, self.space, self._oscillators)

    def weigh(self, fingerprints: Fingerprints, claim: int = NOBODY, left_out: int = NOBODY) -> list[Evidence]:
        """Compare each burst with its likeliest templates, and with the `claim`'s."""
        scores = self.score(fingerprints, np.full((len(fingerprints), 1), claim), True, left_out)
        templates, weighed = self.templates, []
        columns = (column.tolist() for name, column in scores._asdict().items() if name != "ratio")
        for *places, flawless, expected in zip(*columns, strict=True):
            comparisons = [
                Comparison(templates[at], hardware + offset, hardware, drift_ppm, drift_hz)
                for at, hardware, offset, drift_ppm, drift_hz in zip(*places, strict=True)
                if hardware + offset > -np.inf  # neither NOBODY's, nor a fingerprint that is not a number
            ]
            comparisons.sort(key=attrgetter("score"), reverse=True)
            weak = expected < self._weak_below
            weighed.append(Evidence(comparisons, len(templates), flawless, weak, self._slack, self._weights))
        return weighed


def _place(
    space: Space, members: Sequence[Member], points: Floats, noisiness: Floats, variation: Variation
) -> tuple[Floats, Ints, Floats, Floats, Ints]:
    """The first fields of `Placed`. points, noisiness: of each member's mean."""
    day_share = [member.day_share for member in members]
    counts = np.array([len(member.sessions) for member in members])
    if counts.any():
        sessions = space.project(np.concatenate([member.sessions for member in members if len(member.sessions)]))
        points = np.insert(points, np.repeat(np.arange(len(members)), counts) + 1, sessions, axis=0)
    if variation.flawless is not None:  # after the last template. Its receiver and channel count as one day
        points = np.vstack([points, space.project(np.array([variation.flawless]))])
        noisiness, day_share, counts = np.vstack([noisiness, 0 * points[-1]]), [*day_share, (1, 1)], np.r_[counts, 0]
    return (
        np.ascontiguousarray(points, np.float32),
        np.r_[0, np.cumsum(1 + counts)],
        np.ascontiguousarray(noisiness, np.float32),
        np.array(day_share, float),
        np.isfinite(noisiness).sum(1),
    )
