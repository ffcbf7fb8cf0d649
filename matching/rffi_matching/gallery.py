"""An immutable snapshot of the enrolled devices."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from types import MappingProxyType
from typing import NamedTuple

from rffi_matching.calibration import Calibration
from rffi_matching.decisions import (
    RECEIVER_DRIFT_PPM,
    Candidate,
    Comparison,
    Evidence,
    Match,
    Parts,
    Policy,
    Reason,
    claim_confidence,
    identification_confidence,
    undecided,
)
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.ranking import NOBODY
from rffi_matching.receivers import CALIBRATING_DEVICES, members_of
from rffi_matching.scorer import Scorer
from rffi_matching.templates import Context, Template

CANDIDATES = 3


class Coverage(NamedTuple):
    """What one receiver can recognise under one setting."""

    receiver: str
    setting: str
    enrolled: int
    recognised: int
    calibrated: bool  # it recognises every device that has an active template under this setting, on any receiver


class Gallery:
    def __init__(
        self,
        calibration: Calibration,
        templates: Iterable[Template],
        *,
        revoked: Set[str] = frozenset(),
        references: Set[str] = frozenset(),
        receiver_offsets: Mapping[str, float] = MappingProxyType({}),
        stranger_accept_rate: float = 0.01,
        earlier: "Gallery | None" = None,
        relearn: bool = True,
    ) -> None:
        """receiver_offsets: how far each receiver has moved every carrier offset, in ppm.

        earlier: a gallery under the same calibration. It changes no verdict, and saves learning a fleet again.
        relearn: if false, what `earlier` learned is used even where the fleet has changed: see `outdated`.
        """
        self.calibration, self.stranger_accept_rate = calibration, stranger_accept_rate
        self.revoked, self.references, self.receiver_offsets = revoked, references, receiver_offsets
        self.policy = Policy(stranger_accept_rate, revoked)
        grouped: dict[Context, list[Template]] = defaultdict(list)
        self.templates = sorted(templates, key=lambda template: (template.context, template.device_id))
        for template in self.templates:
            grouped[template.context].append(template)
        self.scorers: dict[Context, Scorer] = {}
        for context, own in grouped.items():
            variation, drift_ppm = calibration.of(context.setting), receiver_offsets.get(context.receiver, 0.0)
            others = [far for other, far in grouped.items() if other != context and other.setting == context.setting]
            members, before = members_of(own, others, variation), earlier.scorers.get(context) if earlier else None
            weights = calibration.weights_of(context.setting)
            self.scorers[context] = Scorer(variation, weights, members, drift_ppm, before, relearn)
        self._devices = {name for scorer in self.scorers.values() for name in scorer.index}
        self.outdated = any(scorer.outdated for scorer in self.scorers.values())

    def with_templates(
        self, templates: Iterable[Template], earlier: "Gallery | None" = None, relearn: bool = True
    ) -> "Gallery":
        return Gallery(
            self.calibration,
            templates,
            revoked=self.revoked,
            references=self.references,
            receiver_offsets=self.receiver_offsets,
            stranger_accept_rate=self.stranger_accept_rate,
            earlier=earlier or self,
            relearn=relearn,
        )

    def knows(self, device_id: str) -> bool:
        return device_id in self._devices

    def receivers(self) -> list[Coverage]:
        known, counts = defaultdict[str, set[str]](set), {}
        for context, scorer in self.scorers.items():
            active = {name for name, at in scorer.index.items() if not scorer.templates[at].pending}
            known[context.setting] |= active
            counts[context] = scorer.enrolled_here, len(active)
        return [
            Coverage(*context, enrolled, recognised, 0 < recognised == len(known[context.setting]))
            for context, (enrolled, recognised) in counts.items()
        ]

    def match(self, context: Context, fingerprints: Fingerprints, claim: str | None = None) -> list[Match]:
        """Judge each fingerprint alone: against the whole gallery, or against the device that it claims to be."""
        scorer = self.scorers.get(context)
        known = claim is None or self.knows(claim)
        if scorer is None or (known and claim is not None and claim not in scorer.index):
            if known and self.scorers:
                return [undecided("not_comparable")] * len(fingerprints)
            reason: Reason = "unknown_transmitter" if claim is None else "claim_mismatch"
            return [Match("reject", reason, None, None if claim is None else 0.0, [])] * len(fingerprints)
        claimed = NOBODY if claim is None else scorer.index.get(claim, NOBODY)
        matches = [self.decide(context, evidence, claim) for evidence in scorer.weigh(fingerprints, claimed)]
        if len(scorer.index) < len(self._devices):
            for at, match in enumerate(matches):
                if match.reason == "unknown_transmitter" and self._may_be_enrolled(context, fingerprints[at : at + 1]):
                    matches[at] = match._replace(decision="inconclusive", reason="not_comparable")
        return matches

    def decide(self, context: Context, evidence: Evidence, claim: str | None = None) -> Match:
        if not evidence.comparisons:  # a fingerprint that is not a number
            return undecided("low_snr")
        judged = evidence.comparisons[0] if claim is None else evidence.about(claim)
        candidates = _candidates(evidence.comparisons, judged)
        reference = self._reference_offset(evidence, context) if self.references else None
        shown = judged or evidence.comparisons[0]
        parts: Parts = {"hardware": round(shown.hardware, 3), "carrier_offset": round(shown.score - shown.hardware, 3)}
        if judged is None:
            return Match("reject", "claim_mismatch", None, 0.0, candidates, parts, None, reference)
        decision, reason = self.policy.decide(evidence, judged, claim is not None)
        confidence = identification_confidence(evidence) if claim is None else claim_confidence(evidence, judged)
        device_id, drift_hz = (None, None) if reason else (judged.template.device_id, judged.drift_hz)
        return Match(decision, reason, device_id, confidence, candidates, parts, drift_hz, reference)

    def _may_be_enrolled(self, context: Context, fingerprint: Fingerprints) -> bool:
        """Whether a burst that fits no device here could be that of a device which is known only elsewhere.

        A context with a fleet of its own must still report strangers, so there the burst has to resemble one.
        """
        here = self.scorers[context]
        return here.active_here < CALIBRATING_DEVICES or any(
            comparison.hardware > 0 and comparison.template.device_id not in here.index
            for other, scorer in self.scorers.items()
            if other != context and other.setting == context.setting
            for comparison in scorer.weigh(fingerprint)[0].comparisons
        )

    def _reference_offset(self, evidence: Evidence, context: Context) -> float | None:
        """A stranger taken for a reference would set the offset, so this asks nearly what an accept does."""
        alike = max(evidence.comparisons, key=lambda comparison: comparison.hardware)
        if alike.template.device_id not in self.references or self.policy.bars(alike.template):
            return None
        if alike.hardware < self.policy.threshold(evidence) - 1 or alike.template.pending:
            return None
        offset = alike.drift_ppm + self.receiver_offsets.get(context.receiver, 0.0)
        return offset if abs(offset) < RECEIVER_DRIFT_PPM and self.policy.shows_hardware(alike, evidence) else None


def _candidates(comparisons: list[Comparison], judged: Comparison | None) -> list[Candidate]:
    """The best few devices and the judged one. A device whose radio was replaced is listed once, by its best score."""
    scores: dict[str, float] = {}
    for comparison in comparisons:
        if len(scores) < CANDIDATES or comparison is judged:
            scores.setdefault(comparison.template.device_id, comparison.score)
    return [{"device_id": device_id, "score": round(score, 3)} for device_id, score in scores.items()]
