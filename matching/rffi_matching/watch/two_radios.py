"""Whether one radio sent all of an address's packets, when nothing is enrolled yet to compare them with.

They span days, so their offsets wander and their channels change. The packets are split in two where they differ most,
the larger part is made a template, and the rest is put to the test for another radio.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rffi_matching.calibration import Calibration
from rffi_matching.decisions import AGAINST
from rffi_matching.fingerprints import Dated
from rffi_matching.gallery import Gallery
from rffi_matching.templates import ENOUGH_BURSTS, Template, build_template
from rffi_matching.watch.other_radio import BAR, FAR_PPM, FEWEST_PACKETS, allowance
from rffi_matching.watch.receptions import TELLING_DB, Judge, Mask, Receptions

# An oscillator creeps or steps. One that leaps to and fro across a gap this wide is two.
LEAP_PPM, LEAP_OVER_CREEP, FEWEST_LEAPS = 0.5, 4.0, 4
LEAST_SEPARATION = 3.2  # of the two parts, over the spread within them. Halving a single normal cloud gives 2.65
FEWEST_TO_COMPARE = 4  # bursts of a template that serves only to compare the two parts


class Sorted(NamedTuple):
    minority: int  # how many packets are a second radio's; 0 if there is none
    usual: Mask  # [reception]: not a stray
    sound: Mask  # [reception]: neither that, nor on a receiver that heard too few
    telling: Mask  # [reception]: sound, or one of a few that are clear enough to show another radio


def sort_out(calibration: Calibration, fleet: Mapping[str, Receptions]) -> dict[str, Sorted]:
    """The devices are taken together, since the scorer learns from all of them how one radio varies."""
    everything = {name: np.ones(len(held.passed_over), bool) for name, held in fleet.items()}
    whole = _gallery(calibration, fleet, everything)
    scored = {name: Judge(whole, name).again(held) for name, held in fleet.items()}
    smaller = {name: _smaller_part(whole, heard) for name, heard in scored.items()}
    larger = _gallery(calibration, fleet, {name: ~part for name, part in smaller.items()})
    found = {}
    for name, heard in scored.items():
        # Two radios may make up a template's worth between them, though neither has sent one.
        fewest = min(ENOUGH_BURSTS, int(np.bincount(heard.context, ~smaller[name][heard.packet]).max()))
        parts = [(Judge(larger, name, fewest), smaller[name]), (Judge(whole, name), heard.packet_scores() < 0)]
        others = [int(part.sum()) for judge, part in parts if _is_another_radio(judge, heard, part)]
        usual = (heard.packet_scores() > AGAINST)[heard.packet] & (np.abs(heard.drift_ppm) < 2 * FAR_PPM)
        enough = np.bincount(heard.context, usual) >= ENOUGH_BURSTS
        clear = np.bincount(heard.context, usual / heard.fingerprints.noise_power) >= 10 ** (TELLING_DB / 10)
        minority = max([*others, *_across_a_gap(calibration, heard)], default=0)
        found[name] = Sorted(minority, usual, usual & enough[heard.context], usual & (enough | clear)[heard.context])
    return found


def _gallery(calibration: Calibration, fleet: Mapping[str, Receptions], packets: Mapping[str, Mask]) -> Gallery:
    def templates() -> Iterator[Template]:
        for name, heard in fleet.items():
            for number, context in enumerate(heard.contexts):
                rows = np.flatnonzero((heard.context == number) & packets[name][heard.packet])
                if len(rows) >= FEWEST_TO_COMPARE:
                    dated = Dated(heard.fingerprints[rows], heard.times_s[heard.packet[rows]])
                    yield build_template(name, context, [dated], calibration.of(context.setting).preamble_size)

    return Gallery(calibration, templates())


def _is_another_radio(judge: Judge, heard: Receptions, part: Mask) -> bool:
    size = int(part.sum())
    return size >= FEWEST_PACKETS and -judge.together(heard, [part])[0] - allowance(size, len(part) - size) > BAR


def _smaller_part(gallery: Gallery, heard: Receptions) -> Mask:
    """Two-means, along the direction in which the packets vary most beyond their noise."""
    count, setting = len(heard.passed_over), heard.contexts[int(np.bincount(heard.context).argmax())].setting
    scorer = next((scorer for context, scorer in gallery.scorers.items() if context.setting == setting), None)
    if scorer is None or count < 2 * FEWEST_PACKETS:
        return np.zeros(count, bool)
    # Receivers differ far less than radios do, so their receptions of a packet are averaged.
    weights = 1 / (scorer.space.noisiness(heard.fingerprints) ** 2 + np.diag(scorer.space.day + scorer.space.packet))
    weights *= np.array([context.setting == setting for context in heard.contexts])[heard.context, None]
    sums, precision = np.zeros((2, count, weights.shape[1]))
    np.add.at(sums, heard.packet, weights * scorer.space.project(heard.fingerprints.values))
    np.add.at(precision, heard.packet, weights)
    centre = sums.sum(0) / (precision.sum(0) + 1e-9)
    white = (sums - precision * centre) / np.sqrt(precision + 1e-9)
    along = white @ np.linalg.svd(white, full_matrices=False).Vh[0]
    ordered, sizes = np.sort(along), np.arange(1, count)
    below = np.cumsum(ordered - ordered.mean())[:-1]
    upper = along > ordered[np.argmax(below**2 / (sizes * (count - sizes)))]
    between = np.max(below**2 / (sizes * (count - sizes)))
    if not between > LEAST_SEPARATION**2 * upper.mean() * (1 - upper.mean()) * (along.var() - between):
        return np.zeros(count, bool)
    return upper if upper.sum() <= count / 2 else ~upper


def _across_a_gap(calibration: Calibration, heard: Receptions) -> Iterator[int]:
    """For each receiver that shows two bands of offsets: the packets in the smaller."""
    for number, context in enumerate(heard.contexts):
        ppm = heard.fingerprints[heard.context == number].offsets_ppm(calibration.of(context.setting).carrier_hz)
        if len(ppm) < 2 * FEWEST_PACKETS:
            continue
        inner = np.sort(ppm)[FEWEST_PACKETS - 1 : 1 - FEWEST_PACKETS]
        gap, upper = np.diff(inner).max(), ppm > inner[np.diff(inner).argmax()]
        creep = np.median(np.abs(np.r_[np.diff(ppm[upper]), np.diff(ppm[~upper])]))
        to_and_fro = np.count_nonzero(np.diff(upper)) >= FEWEST_LEAPS and gap > max(LEAP_PPM, LEAP_OVER_CREEP * creep)
        if to_and_fro or gap > FAR_PPM:
            yield int(min(upper.sum(), (~upper).sum()))
