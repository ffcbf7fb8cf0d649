"""The checks that keep a wrong radio out of a template."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import Literal

import numpy as np

from rffi_matching.calibration import family_of
from rffi_matching.decisions import AGAINST, MARGIN
from rffi_matching.enrolment.likeness import Likeness, pooled
from rffi_matching.fingerprints import Fingerprints, Ints
from rffi_matching.grouping import STRAY
from rffi_matching.ranking import NOBODY
from rffi_matching.templates import LEAST_TEMPLATE_SNR_DB, Template

Kind = Literal["several_transmitters", "matches_another_device", "differs_from_earlier", "not_comparable", "same_radio"]
Fit = Literal["same", "different", "too_weak", "incomparable"]

MOST_STRAYS = 0.3
JUDGED_BURSTS = 100  # an even sample of this many is judged one by one
# A new radio could resemble any of the refused ones, so the bar for suspicion rises with their number: by this times
# its logarithm, since look-alikes grow rarer at about twice the rate that their score promises.
BAR_PER_REFUSED = 0.5
FEW_BURSTS = 3  # so few fall short of LIKELIER_OWN too often, by noise alone
LIKELIER_OWN = 1.0  # the hardware score that clear bursts need to join a pending template: odds of e to 1
WAYS_ON = "force the enrolment if it is the same radio, or replace the radio if the device has a new one"


class EnrolmentConflict(ValueError):
    def __init__(self, kind: Kind, cause: str, **details: object) -> None:
        super().__init__(cause)
        self.kind, self.details = kind, details


def check_one_transmitter(fingerprints: Fingerprints, groups: Ints) -> None:
    """Raise unless `groups` shows a single transmitter, and a few strays at most."""
    strays = int(np.sum(groups == STRAY))
    if groups.max() == 0 and strays <= MOST_STRAYS * len(groups):
        return
    listed = [
        {
            "group": group,
            "bursts": int(np.sum(groups == group)),
            "cfo_hz": round(float(np.median(fingerprints.cfo_hz[groups == group])), 1),
            "snr_db": round(float(np.median(fingerprints.snr_db[groups == group])), 1),
        }
        for group in range(groups.max() + 1)
    ]
    cause = f"the bursts come from more than one transmitter ({len(listed)} groups, {strays} strays): pick a group"
    raise EnrolmentConflict("several_transmitters", cause, groups=listed, strays=strays)


def check_not_refused(
    likeness: Likeness, device_id: str, transmitters: Sequence[Fingerprints], forced: Sequence[Fingerprints] = ()
) -> None:
    """Raise if the bursts of any of these transmitters may be those of a revoked or a replaced radio.

    Bursts that are too weak to tell may arrive a few at a time, so what a pending template would become is judged too.
    forced: the bursts of each of the device's forced enrolments in this context.
    """
    own, revoked = _own(likeness, device_id), likeness.gallery.revoked
    refused = [
        t for t in likeness.gallery.templates if t.retired or (t.device_id in revoked and t.device_id != device_id)
    ]
    if not refused:
        return
    least = BAR_PER_REFUSED * log(len({(t.device_id, t.retired) for t in refused}))
    growing, active = _pending_here(likeness, own), [template for template in own if not template.pending]
    # An admin may have begun the pending template in spite of a refused radio, or in place of one.
    vouched = np.zeros(len(refused), bool)
    if growing:
        # Only an admin could have stored bursts that are so plainly suspect. The template's mean can creep there.
        for bursts in forced:
            vouched |= likeness.suspect_margins(bursts.mean(), refused) > least + MARGIN
        vouched |= [template.device_id == device_id for template in refused]
    means = [bursts.mean() for bursts in transmitters]
    for heard in means + ([pooled(growing, Fingerprints.join(transmitters).mean())] if growing else []):
        # A look-alike is let through where the device's own radio fits the bursts better.
        bars = [likeness.suspect_margins(heard, rivals).max(initial=least) for rivals in (own, active)]
        excess = likeness.suspect_margins(heard, refused) - np.where(vouched, *bars)
        if excess.max() > 0:
            suspect = refused[excess.argmax()]
            why = "replaced" if suspect.retired else "revoked"
            cause = f"the bursts match the {why} radio of {suspect.device_id}: if it is another, an admin can force it"
            raise EnrolmentConflict("matches_another_device", cause, device_id=suspect.device_id, refused=why)


def check_not_anothers(likeness: Likeness, device_id: str, fingerprints: Fingerprints) -> None:
    """Raise if the bursts are another enrolled device's, here or on a receiver that is not calibrated to this one."""
    if other := _named_here(likeness, device_id, fingerprints) or _named_elsewhere(likeness, device_id, fingerprints):
        cause = f"the bursts match the enrolled device {other}: force the enrolment if this is another radio"
        raise EnrolmentConflict("matches_another_device", cause, device_id=other)


def check_same_radio(likeness: Likeness, device_id: str, fingerprints: Fingerprints) -> None:
    """Raise unless the bursts are from the radio that this existing device has."""
    fit, score = fit_to_device(likeness, device_id, fingerprints)
    if fit == "different":
        cause = f"the bursts do not match this device's earlier ones: {WAYS_ON}"
        raise EnrolmentConflict("differs_from_earlier", cause, score=round(score, 1))
    if fit == "too_weak":
        cause = f"the bursts are too weak or too few to show that they are this device's: send more at once, {WAYS_ON}"
        raise EnrolmentConflict("not_comparable", cause)
    if fit == "incomparable":
        cause = f"none of this device's bursts can be compared with these, under this protocol and setting: {WAYS_ON}"
        raise EnrolmentConflict("not_comparable", cause)


def fit_to_device(likeness: Likeness, device_id: str, fingerprints: Fingerprints) -> tuple[Fit, float]:
    """Whether the bursts are from the device's radio; and if they differ, their score less the least that passes."""
    scorer = likeness.gallery.scorers.get(likeness.context)
    if scorer and (index := scorer.index.get(device_id)) is not None:
        sample = fingerprints.spread(JUDGED_BURSTS)
        scores = scorer.score(sample, np.full((len(sample), 1), index))
        score = float(np.median(scores.hardware + scores.offset))
        if not score >= 0:  # likelier a stranger's
            return "different", score
    heard = fingerprints.mean()
    own = [t for t in _own(likeness, device_id) if family_of(t.context.setting) == family_of(likeness.context.setting)]
    active = [template for template in own if not template.pending]
    fit, margin = _fit(likeness, heard, active or own)  # a pending template vouches for nothing beside an active one
    if fit == "same" or not (growing := _pending_here(likeness, own)):
        return fit, margin
    # A pending template must be able to collect its bursts a few at a time, though so few prove nothing.
    # More than it has would make the template theirs.
    telling = len(fingerprints) > FEW_BURSTS and (len(fingerprints) > growing.bursts or _is_clear(heard, [growing]))
    least = LIKELIER_OWN if telling else AGAINST
    hardware = max((score.hardware for score in likeness.direct_scores(heard, [growing])), default=least)
    if hardware < least:
        return "different", hardware - least
    fit, margin = _fit(likeness, pooled(growing, heard), active)
    return ("different" if fit == "different" else "same"), margin


def _fit(likeness: Likeness, heard: Fingerprints, own: Sequence[Template]) -> tuple[Fit, float]:
    margin = float(likeness.match_margins(heard, own).max(initial=-np.inf))
    if margin > 0:
        return "same", margin
    # One radio looks different at another bandwidth, so only under the same setting does a mismatch say anything.
    alike = [template for template in own if template.context.setting == likeness.context.setting]
    if not alike:
        return "incomparable", margin
    return ("different" if _is_clear(heard, alike) else "too_weak"), margin


def _is_clear(heard: Fingerprints, templates: Sequence[Template]) -> bool:
    """Whether both sides hold as little noise as an active template may."""
    return bool(min(heard.snr_db[0], max(t.mean.snr_db[0] for t in templates)) >= LEAST_TEMPLATE_SNR_DB)


def _named_here(likeness: Likeness, device_id: str, fingerprints: Fingerprints) -> str | None:
    """The other device that most of the bursts would be put down to."""
    scorer, named = likeness.gallery.scorers.get(likeness.context), Counter[str]()
    sample = fingerprints.spread(JUDGED_BURSTS)
    if scorer is None:
        return None
    for evidence in scorer.weigh(sample, scorer.index.get(device_id, NOBODY)):
        own, threshold = evidence.about(device_id), likeness.gallery.policy.threshold(evidence)
        least = max(threshold, own.score + MARGIN) if own else threshold
        for best in evidence.comparisons[:1]:
            if best.score >= least and best.hardware > 0 and best.template.device_id != device_id:
                named[best.template.device_id] += 1
    return next((name for name, count in named.items() if count > len(sample) / 2), None)


def _named_elsewhere(likeness: Likeness, device_id: str, fingerprints: Fingerprints) -> str | None:
    """The best match among the devices that this receiver cannot recognise, if it beats the device's own."""
    scorer = likeness.gallery.scorers.get(likeness.context)
    recognised = scorer.index if scorer else {}
    others = [t for t in likeness.gallery.templates if t.device_id not in recognised and t.device_id != device_id]
    if not others:
        return None
    heard = fingerprints.mean()
    margins = likeness.match_margins(heard, others)
    own = likeness.match_margins(heard, _own(likeness, device_id)).max(initial=-np.inf)
    least = log(max(1, len(others) / 2))  # at which about 2% of new radios match one of them by chance
    return others[margins.argmax()].device_id if margins.max() > max(least, own + MARGIN) else None


def _own(likeness: Likeness, device_id: str) -> list[Template]:
    return [t for t in likeness.gallery.templates if t.device_id == device_id and not t.retired]


def _pending_here(likeness: Likeness, own: Sequence[Template]) -> Template | None:
    return next((template for template in own if template.context == likeness.context and template.pending), None)
