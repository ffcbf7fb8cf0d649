"""The rules that make a decision of one burst's scores."""

from collections.abc import Sequence, Set
from functools import cache
from math import exp, log
from statistics import NormalDist
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from rffi_matching.calibration import Weights
from rffi_matching.templates import Template

Decision = Literal["accept", "reject", "inconclusive"]
Reason = Literal[
    "unknown_transmitter",
    "claim_mismatch",
    "revoked",
    "no_burst",
    "low_snr",
    "clipped",
    "ambiguous",
    "mixed_transmitters",
    "not_comparable",
    "unsupported_frame",
    "damaged",
]

# Strangers who have retuned may pass at this multiple of the stranger accept rate. By default that is half of the 5%
# that is promised, since no calibration is exact on radios that it has not met.
RETUNED_MULTIPLE = 2.5
MARGIN = 1.5  # by which the best device must lead the next: odds of over four to one
FLAWLESS_MARGIN = 0.5  # and by which its hardware must fit better than a transmitter with no flaws at all
AGAINST = -2.0  # a device's own burst seldom scores less, so such a burst is rejected however weak it is
RECEIVER_DRIFT_PPM = 2.5  # how far a cheap receiver may have moved every offset since the enrolment
# A claim is taken to be as likely true as false, and half of all impostors to have retuned.
MOST_FROM_OFFSET = log(2)


class Candidate(TypedDict):
    device_id: str
    score: float


class Parts(TypedDict):
    """Of one score."""

    hardware: float
    carrier_offset: float


class Match(NamedTuple):
    decision: Decision
    reason: Reason | None
    device_id: str | None
    confidence: float | None
    candidates: list[Candidate]
    evidence: Parts | None = None  # of the judged device's score
    cfo_drift_hz: float | None = None  # of the accepted device, from its template
    reference_offset: float | None = None  # ppm: the receiver's drift, where the hardware is a reference device's


class Comparison(NamedTuple):
    """One burst against one template. Scores are log-likelihood ratios against a stranger."""

    template: Template
    score: float
    hardware: float  # the part of the score that no retuning changes
    drift_ppm: float  # of the burst's carrier offset from the template's
    drift_hz: float


class Evidence(NamedTuple):
    """What one burst says about the devices of one context."""

    comparisons: list[Comparison]  # with the likeliest templates, best first
    devices: int
    flawless: float  # the hardware score of a transmitter with no flaws
    weak: bool  # noise hides much of what the hardware would show
    slack: float  # this gallery's: see `Weights.slack`
    weights: Weights  # that it was scored with

    def about(self, device_id: str) -> Comparison | None:
        """The comparison with the radio that the device has now."""
        for comparison in self.comparisons:
            if comparison.template.device_id == device_id and not comparison.template.retired:
                return comparison
        return None


def undecided(reason: Reason) -> Match:
    return Match("inconclusive", reason, None, None, [])


@cache
def least_hardware_score(stranger_accept_rate: float) -> float:
    """The threshold that holds retuned strangers to their share at every SNR: 1.9 by default.

    A calibrated score with a normal spread has mean -m and variance 2m for strangers, where m depends on the SNR.
    Whatever m a forger picks, a threshold t then lies at least sqrt(2t) standard deviations above that mean.
    """
    return max(1.0, NormalDist().inv_cdf(min(0.5, RETUNED_MULTIPLE * stranger_accept_rate)) ** 2 / 2)


class Policy(NamedTuple):
    """What the operator has chosen."""

    stranger_accept_rate: float
    revoked: Set[str]

    def threshold(self, evidence: Evidence, claimed: bool = False) -> float:
        """The score that lets the chosen share of strangers' bursts pass as any device, or as the claimed one."""
        return max(1.0, log((1 if claimed else evidence.devices) / self.stranger_accept_rate) - evidence.slack)

    def shows_hardware(self, judged: Comparison, evidence: Evidence) -> bool:
        """Whether the burst would stop a forger who has retuned, with a radio or with a flawless waveform."""
        least = least_hardware_score(self.stranger_accept_rate)
        return judged.hardware >= least and judged.hardware >= evidence.flawless + FLAWLESS_MARGIN

    def bars(self, template: Template) -> bool:
        return template.retired or template.device_id in self.revoked

    def decide(self, evidence: Evidence, judged: Comparison, claimed: bool) -> tuple[Decision, Reason | None]:
        """judged: the claimed device, or with no claim the best."""
        stranger: Reason = "claim_mismatch" if claimed else "unknown_transmitter"
        rivals = [other for other in evidence.comparisons if other is not judged]
        if (claimed and self.bars(judged.template)) or any(_is_former_radio(rival, judged) for rival in rivals):
            return "reject", "revoked"
        # A claim is itself evidence, worth as much as picking one device from the gallery.
        lead = log(evidence.devices) if claimed else 0.0
        if judged.score <= AGAINST or any(rival.score > judged.score + lead + MARGIN for rival in rivals):
            return "reject", stranger
        threshold = self.threshold(evidence, claimed)
        enough = judged.score >= threshold and judged.hardware > 0
        odds, shown = judged.score if claimed else _log_odds(evidence, judged), self.shows_hardware(judged, evidence)
        # To refuse takes less than to accept, and retuning does not hide a radio.
        if self.bars(judged.template) and (enough or judged.hardware >= threshold or (shown and odds > 0)):
            return "reject", "revoked"
        if judged.template.pending:
            return "inconclusive", "not_comparable"
        if not (enough and shown):
            if evidence.weak and judged.hardware > AGAINST:
                return "inconclusive", "low_snr"
            # A rejection raises an alarm, so it is kept for a burst that is likelier a stranger's.
            return ("inconclusive", "ambiguous") if odds > 0 and judged.hardware > 0 else ("reject", stranger)
        for rival in rivals:
            # A drifting receiver can put one device's offset on another's, but not its hardware.
            drifted = abs(rival.drift_ppm) < RECEIVER_DRIFT_PPM and rival.hardware > judged.hardware + lead
            retuned = self.bars(rival.template) and rival.hardware > judged.hardware + MARGIN
            if drifted or retuned or rival.score > judged.score + lead - MARGIN:
                return "inconclusive", "ambiguous"
        return "accept", None


def _is_former_radio(rival: Comparison, judged: Comparison) -> bool:
    """A replaced radio knows its successor's keys, and may be retuned to it."""
    own = rival.template.retired and rival.template.device_id == judged.template.device_id
    return own and rival.hardware > max(0.0, judged.hardware)


def _log_odds(evidence: Evidence, of: Comparison) -> float:
    """That this device sent a burst with no claim, against that a stranger did."""
    weights = evidence.weights
    score = of.hardware + weights.offset_weight * (of.score - of.hardware)
    return weights.sharpness * (score - log(weights.stranger_odds * evidence.devices))


def identification_confidence(evidence: Evidence) -> float:
    """The probability that the best device is the sender."""
    best, *others = (_log_odds(evidence, comparison) for comparison in evidence.comparisons)
    return _share(best, [*others, 0.0])


def claim_confidence(evidence: Evidence, judged: Comparison) -> float:
    """The probability that the claimed device is the sender."""
    lead = log(evidence.devices)
    rivals = [other.score - lead for other in evidence.comparisons if other is not judged]
    return _share(min(judged.score, judged.hardware + MOST_FROM_OFFSET), [*rivals, 0.0])


def _share(score: float, others: Sequence[float]) -> float:
    return round(1 / (1 + sum(exp(min(200, other - score)) for other in others)), 4)
