"""Whether two receivers heard the same radio, by its hardware. Times, counters and offsets can all be copied."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from heapq import nlargest
from typing import Literal

import numpy as np

from rffi_matching.calibration import Calibration
from rffi_matching.enrolment.likeness import MATCH, Likeness
from rffi_matching.enrolment.setting_pairs import SettingPairs
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.gallery import Gallery
from rffi_matching.receivers import CALIBRATING_DEVICES
from rffi_matching.templates import Context, Template

MOST_CALIBRATING, MOST_COMPANY = 16, 64  # devices, the clearest first
# How far short of a match bursts must fall to be another radio's, by the SNR of their mean. On simulated meters, about
# one receiver in fifty puts the same radio that low, and the fleet's own scorer then nearly always corrects it.
CLARITY_DB, SHORT_BY = (14.0, 20.0), (3.5, 1.0)
LEAST_SLOPE = 0.5  # half way between the same radios, at 1, and unrelated ones, at 0

Sender = Literal["same", "unclear", "another"]


class Comparer:
    def __init__(self, calibration: Calibration, pairs: SettingPairs, fleet: Iterable[Template]) -> None:
        """fleet: shows how receivers differ, and how radios do. Of a device's in one context, the last counts."""
        self._calibration, self._pairs = calibration, pairs
        self._fleet = defaultdict[Context, dict[str, Template]](dict)
        for template in fleet:
            self._fleet[template.context][template.device_id] = template
        self._clearest, self._company = cache(self._clearest_in_both), cache(self._gallery_in)

    def sender(self, radio: Template, context: Context, heard: Fingerprints) -> Sender:
        """heard: the mean of some bursts in that context."""
        likeness = Likeness(Gallery(self._calibration, [radio]), self._pairs, context)
        [margin], in_company = likeness.match_margins(heard, [radio]), -np.inf
        if margin == -np.inf:  # another family of settings, which only the looser comparison spans
            [margin] = likeness.suspect_margins(heard, [radio])
        elif margin <= 0 and (moved := self._moved(radio, context, heard)):
            in_company = self._score_in_company(radio, moved)
            margin = max(margin, in_company - MATCH, *likeness.match_margins(moved, [radio]))
        short_by = np.interp(min(heard.snr_db[0], radio.mean.snr_db[0]), CLARITY_DB, SHORT_BY)
        return "same" if margin > 0 else "unclear" if margin > -short_by or in_company > 0 else "another"

    def _moved(self, radio: Template, context: Context, heard: Fingerprints) -> Fingerprints | None:
        """As the template's receiver would have heard it, to judge by the other devices."""
        peers = [name for name in self._clearest(radio.context, context) if name != radio.device_id]
        if len(peers) < CALIBRATING_DEVICES or context == radio.context:
            return None
        there, here = (Fingerprints.join(self._fleet[at][n].mean for n in peers) for at in (radio.context, context))
        if not self._follow(radio.context, there, here):
            return None
        moved, known = heard.copy(), np.isfinite(there.errors + here.errors + heard.errors)
        moved.values[:] += np.ma.median(np.ma.array(there.values - here.values, mask=~known), axis=0).filled(0)
        moved.cfo_hz[:] += np.median(there.offsets_at(heard.carrier_hz[0]) - here.offsets_at(heard.carrier_hz[0]))
        return moved

    def _follow(self, context: Context, there: Fingerprints, here: Fingerprints) -> bool:
        """Whether the devices differ here as they do there. One spoofer on all of their addresses would not."""
        space = self._company(context).scorers[context].space
        points = (space.project(means.values)[:, : len(space.preamble.axes)] for means in (there, here))
        theirs, ours = (own - own.mean(0) for own in points)
        return bool(np.sum(theirs * ours) > LEAST_SLOPE * np.sum(theirs**2))

    def _score_in_company(self, radio: Template, moved: Fingerprints) -> float:
        company = self._company(radio.context)
        others = [one for one in company.templates if one.device_id != radio.device_id]
        scorer = company.with_templates([*others, radio], relearn=False).scorers[radio.context]
        return float(scorer.score(moved, np.array([[scorer.index[radio.device_id]]])).hardware.item())

    def _gallery_in(self, context: Context) -> Gallery:
        clearest = nlargest(MOST_COMPANY, self._fleet[context].values(), key=lambda one: one.mean.snr_db[0])
        return Gallery(self._calibration, clearest)

    def _clearest_in_both(self, *contexts: Context) -> list[str]:
        one, other = (self._fleet[context] for context in contexts)
        both = sorted(one.keys() & other.keys())
        return nlargest(MOST_CALIBRATING, both, key=lambda n: min(one[n].mean.snr_db[0], other[n].mean.snr_db[0]))
