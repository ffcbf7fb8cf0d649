"""Open-set episodes: some devices are enrolled, and then they and strangers are heard on another day."""

from collections.abc import Iterator, Sequence

import numpy as np

from rffi_matching.calibration import Variation, Weights, family_of
from rffi_matching.fingerprints import Fingerprints, Ints
from rffi_matching.fitting.labelled import LabelledFleet
from rffi_matching.ranking import NOBODY
from rffi_matching.receivers import members_of
from rffi_matching.scorer import Scorer

GALLERY_SIZES = (1, 1, 2, 3, 5, 8, 12, 20, 30, 30)
STRANGERS = 3  # at least this many devices of a fleet are left out of its gallery
PROBES = 60  # bursts of enrolled devices in an episode, and as many of strangers
CLAIMS = 3  # that each stranger's burst makes
MIXED, MOST_MODELS = 0.2, 20  # the share of galleries that hold several models of radio, and how many


class Episode:
    def __init__(
        self, variation: Variation, fleet: LabelledFleet, enrolled: Ints, models: int, rng: np.random.Generator
    ) -> None:
        """The fleet's last day is for probing, and one or all of the others for enrolling.

        models: devices whose numbers are equal modulo this are of one model of radio.
        """
        last, known = fleet.day.max(), np.isin(fleet.device, enrolled)
        enrolling = fleet.day < last if rng.random() < 0.5 else fleet.day == fleet.day.min()
        rows = (np.flatnonzero(enrolling & (fleet.device == device)) for device in enrolled)
        templates = [fleet.template(own, variation.preamble_size) for own in rows if len(own)]
        self._variation, self._members = variation, members_of(templates, [], variation)
        self._scorer = Scorer(variation, Weights(), self._members)
        self.family, self.models = family_of(fleet.setting), models
        self.devices, self.oscillators = len(templates), self._scorer.learned.oscillators
        sides = [rng.permutation(np.flatnonzero(side & (fleet.day == last)))[:PROBES] for side in (known, ~known)]
        self.probes = fleet.fingerprints[np.concatenate(sides)]
        self.sender = np.array([self._scorer.index.get(str(d), NOBODY) for d in fleet.device[np.concatenate(sides)]])
        # A forger picks a victim of the same model, if there is one.
        victims = np.array([int(template.device_id) for template in self._scorer.templates])
        unlike = (fleet.device[np.concatenate(sides)][:, None] - victims) % models > 0
        self.claims = np.argsort(unlike + rng.random(unlike.shape))[:, :CLAIMS].copy()
        self.claims[:, 1:][np.take_along_axis(unlike, self.claims, 1)[:, 1:]] = NOBODY
        self.claims[self.sender != NOBODY] = NOBODY
        self.claims[self.sender != NOBODY, 0] = self.sender[self.sender != NOBODY]

    def scorer(self, weights: Weights) -> Scorer:
        return Scorer(self._variation, weights, self._members, earlier=self._scorer)


def draw_episodes(
    families: dict[str, Variation], fleets: Sequence[LabelledFleet], count: int, seed: int = 0
) -> Iterator[Episode]:
    rng = np.random.default_rng(seed)
    for number in range(count):
        fleet = fleets[number % len(fleets)]
        family = family_of(fleet.setting)
        variation = families.get(family) or next(iter(families.values()))
        kin = [other for other in fleets if family_of(other.setting) == family]
        models = min(len(kin), int(rng.integers(2, MOST_MODELS + 1)) if rng.random() < MIXED else 1)
        if models > 1:
            fleet = _mixed([kin[at] for at in rng.permutation(len(kin))[:models]])
        if rng.random() < 0.5:
            fleet = _preambles_alone(fleet, variation.preamble_size)
        devices = rng.permutation(np.unique(fleet.device))
        yield Episode(
            variation, fleet, devices[: min(rng.choice(GALLERY_SIZES), len(devices) - STRANGERS)], models, rng
        )


def _mixed(fleets: Sequence[LabelledFleet]) -> LabelledFleet:
    """A few devices of each, with their last days made one."""
    each = max(2, 2 * max(GALLERY_SIZES) // len(fleets))
    kept = [np.isin(fleet.device, np.unique(fleet.device)[:each]) for fleet in fleets]
    pairs = list(zip(fleets, kept, strict=True))
    last = max(fleet.day.max() for fleet in fleets)
    return LabelledFleet(
        fleets[0].setting,
        Fingerprints.join(fleet.fingerprints[own] for fleet, own in pairs),
        np.concatenate([fleet.device[own] * len(fleets) + at for at, (fleet, own) in enumerate(pairs)]),
        np.concatenate([np.where(fleet.day == fleet.day.max(), last, fleet.day)[own] for fleet, own in pairs]),
    )


def _preambles_alone(fleet: LabelledFleet, preamble_size: int) -> LabelledFleet:
    prints = fleet.fingerprints.copy()
    prints.values[:, preamble_size:], prints.errors[:, preamble_size:] = 0, np.inf
    return fleet._replace(fingerprints=prints)
