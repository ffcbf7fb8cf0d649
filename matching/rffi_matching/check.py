"""Estimate a gallery's own error rates from its enrolled bursts.

A device that was enrolled on several days is enrolled again without the last, and tried on that one. Each device's
bursts are also played as a stranger's against the rest.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import betaincinv

from rffi_matching.decisions import MARGIN
from rffi_matching.fingerprints import Dated, Fingerprints, evenly
from rffi_matching.gallery import Gallery
from rffi_matching.ranking import NOBODY
from rffi_matching.templates import Context, Template, build_template

MOST_DEVICES = 500
BURSTS_PER_DEVICE = 20
FEWEST_DEVICES = 10
ALIKE = 0.2  # the share of one device's bursts that pass as another's
UNRELIABLE = 0.5  # a device is listed if under this share of another day's bursts are accepted


class LookAlike(BaseModel):
    device_id: str
    passes_as: str
    share: float = Field(description="Of the first device's bursts that tie, or pass when it is left out")


class ContextCheck(BaseModel):
    receiver: str
    setting: str
    devices: int = Field(description="How many were tried")
    devices_across_days: int = Field(
        description="How many of them were tried on a day that their template had not seen"
    )
    genuine_accepted: float | None = Field(
        description="Of those devices, if there are any. Otherwise on enrolled bursts, which gives an upper bound"
    )
    unreliable: list[str] = Field(description="Devices that were refused more often than not")
    strangers_accepted: float | None = Field(description="Each device against the others")
    strangers_accepted_at_most: float | None = Field(description="A 95% bound, counting devices rather than bursts")
    look_alikes: list[LookAlike]
    notes: list[str]


class GalleryCheck(BaseModel):
    stranger_accept_rate: float = Field(description="The setting that the thresholds follow from")
    contexts: list[ContextCheck]


class _Trial(NamedTuple):
    template: Template
    probes: Fingerprints
    unseen: bool  # the probes are from a day that the template lacks


def _trial(template: Template) -> _Trial:
    bursts, times_s = template.sample()
    last = times_s == times_s[-1]
    if not last.all():
        before = Dated(bursts[~last], times_s[~last])
        earlier = build_template(template.device_id, template.context, [before], template.kept.preamble_size)
        if not earlier.pending:
            return _Trial(earlier, bursts[last].spread(BURSTS_PER_DEVICE), True)
    return _Trial(template, bursts.spread(BURSTS_PER_DEVICE), False)


def _accepted_as(gallery: Gallery, context: Context, bursts: Fingerprints, left_out: int) -> Counter[str | None]:
    weighed = gallery.scorers[context].weigh(bursts, left_out=left_out)
    return Counter(gallery.decide(context, evidence).device_id for evidence in weighed)


def _tied_with(gallery: Gallery, context: Context, bursts: Fingerprints, own: Template) -> Counter[str | None]:
    """Twins in a small gallery make the scorer so strict that neither passes as the other, but they score alike."""
    scorer = gallery.scorers[context]
    return Counter(
        other.template.device_id
        for evidence in scorer.weigh(bursts, scorer.index[own.device_id])
        if (itself := evidence.about(own.device_id))
        for other in evidence.comparisons
        if other.template.device_id != own.device_id and other.score > max(MARGIN, itself.score - MARGIN)
    )


def _check(gallery: Gallery, context: Context) -> ContextCheck:
    here = [template for template in gallery.templates if template.context == context]
    usable = [template for template in here if not (template.pending or gallery.policy.bars(template))]
    trials = {usable[at]: _trial(usable[at]) for at in evenly(len(usable), MOST_DEVICES)}
    gallery = gallery.with_templates(trials[own].template if own in trials else own for own in gallery.templates)
    across_days = sum(trial.unseen for trial in trials.values())
    genuine, strangers, alike = {}, [], []
    for template, bursts, unseen in trials.values():
        device_id = template.device_id
        if unseen or not across_days:
            genuine[device_id] = _accepted_as(gallery, context, bursts, NOBODY)[device_id] / len(bursts)
        passed = _accepted_as(gallery, context, bursts, gallery.scorers[context].index[device_id])
        strangers.append(1 - passed[None] / len(bursts))
        alike += [
            LookAlike(device_id=device_id, passes_as=name, share=count / len(bursts))
            for name, count in (passed | _tied_with(gallery, context, bursts, template)).items()
            if name and count >= ALIKE * len(bursts)
        ]
    notes, tried, wrong = [], len(trials), sum(strangers)
    if tried < FEWEST_DEVICES:
        notes.append(f"Too little data to know: {tried} devices can be tried, and it takes {FEWEST_DEVICES}.")
    if tried and not across_days:
        notes.append(
            "No device has enough bursts on several days, so this cannot show how many are refused on another."
        )
    return ContextCheck(
        **context._asdict(),
        devices=tried,
        devices_across_days=across_days,
        genuine_accepted=np.mean(list(genuine.values())) if genuine else None,
        unreliable=[device_id for device_id, share in genuine.items() if share < UNRELIABLE],
        strangers_accepted=wrong / tried if tried > 1 else None,
        strangers_accepted_at_most=betaincinv(wrong + 1, tried - wrong + 1e-9, 0.95) if tried > 1 else None,
        look_alikes=sorted(alike, key=lambda pair: -pair.share),
        notes=notes,
    )


def check_gallery(gallery: Gallery) -> GalleryCheck:
    contexts = [_check(gallery, context) for context in gallery.scorers]
    return GalleryCheck(stranger_accept_rate=gallery.stranger_accept_rate, contexts=contexts)
