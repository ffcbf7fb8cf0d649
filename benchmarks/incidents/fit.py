"""Show what each bar, and each allowance, does for the test for another radio, with no service in the way.

The town's meters keep to their schedules, which would flatter any rule that counts extra frames against a device. So
each attack is also sent by the meter's own radio, as an alarm or a retry would be, and that should raise nothing.
The defaults of `rffi_matching.watch.other_radio` were chosen from this table, on seed 11.
"""

import argparse
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.incidents.replay import GAPS_S, LEARNING_DAYS, SPOOFERS
from benchmarks.incidents.town import DAY_S, HOUR_S, RECEIVERS, SETTINGS, Town, Uplink
from rffi.output import print_table
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import find_bursts
from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.watch import other_radio
from rffi_matching.watch.receptions import Judge, Receptions
from rffi_matching.watch.two_radios import sort_out
from rffi_radio.bursts import Bursts
from rffi_store.bundle import starter

KEPT_HOURS = 36  # about what a track holds
VARIANTS = {
    "nothing": {},
    "the schedule": {"beyond_schedule": lambda *_: None, "off_schedule": lambda times_s, _: times_s < 0},
    "the contrast with the owner": {"MOST_CONTRAST": 0},
    "the allowance for few packets": {"FEW_ALLOWANCE": 0},
    "the allowance for picking": {"PICKING_ALLOWANCE": 0},
}
CONTEXTS = [context_of(SETTINGS.but(receiver=name)) for name in RECEIVERS]


class Log(NamedTuple):
    times_s: Floats
    receivers: Ints
    prints: Fingerprints

    def part(self, rows: np.ndarray) -> "Log":
        return Log(self.times_s[rows], self.receivers[rows], self.prints[rows])

    def unscored(self) -> Receptions:
        (times_s, packet), zeros = np.unique(self.times_s, return_inverse=True), np.zeros(len(self.times_s))
        return Receptions(
            packet, self.receivers, CONTEXTS, self.prints, zeros, zeros, np.zeros(len(times_s), int), times_s
        )

    def merged(self, other: "Log") -> "Log":
        times_s, prints = np.r_[self.times_s, other.times_s], Fingerprints.join([self.prints, other.prints])
        return Log(times_s, np.r_[self.receivers, other.receivers], prints).part(np.argsort(times_s, kind="stable"))


Extra = tuple[int, Log | None]  # a meter, and frames that are added to its traffic


def measure(model: Model, town: Town, uplinks: Iterable[Uplink]) -> Log | None:
    """None if no burst is usable."""
    rows = []
    for time_s, settings, body in (one for uplink in uplinks for one in town.hear(uplink)):
        if len(bursts := find_bursts(model, body, settings)) == 1 and bursts.usable()[0]:
            rows.append((time_s, RECEIVERS.index(settings.receiver), bursts, settings.carrier_hz))
    if not rows:
        return None
    times_s, receivers, bursts, carriers_hz = zip(*rows, strict=True)
    return Log(np.array(times_s), np.array(receivers), model.fingerprint_at(Bursts.join(bursts), np.array(carriers_hz)))


def peak(judge: Judge, log: Log, first_s: float, last_s: float) -> float:
    """The highest evidence after any packet of that span."""
    since_s = max(LEARNING_DAYS * DAY_S, (first_s + last_s) / 2 - KEPT_HOURS * HOUR_S)
    heard = judge.again(log.part((log.times_s > since_s) & (log.times_s <= last_s)).unscored())
    scores, times_s = heard.packet_scores(), heard.times_s
    doubted = (scores < other_radio.doubtful_below(scores)) | other_radio.far_packets(heard)
    ends = np.flatnonzero(
        (times_s >= first_s) & other_radio.worth_testing(doubted, times_s, heard.passed_over)
    ).tolist()
    return max((other_radio.weigh(judge, heard, last).evidence for last in ends), default=-np.inf)


def table(model: Model, own: dict[int, Log], extras: dict[str, list[Extra]], days: int) -> Iterator[list[object]]:
    """extras: by column. Frames of which none is usable count as raising nothing."""
    learning = {str(meter): log.part(log.times_s < LEARNING_DAYS * DAY_S) for meter, log in own.items()}
    found = sort_out(model.calibration, {name: log.unscored() for name, log in learning.items()})
    templates = [
        model.template(name, context, [Dated(log.prints[rows], log.times_s[rows])])
        for name, log in learning.items()
        for number, context in enumerate(CONTEXTS)
        if (rows := (log.receivers == number) & found[name].sound).any() and not found[name].minority
    ]
    gallery, starts_s = Gallery(model.calibration, templates), np.arange(LEARNING_DAYS, days) * DAY_S
    judges = {meter: Judge(gallery, str(meter)) for meter in own if gallery.knows(str(meter))}

    def peak_with(meter: int, log: Log | None) -> float:
        return peak(judges[meter], own[meter].merged(log), *log.times_s[[0, -1]]) if log else -np.inf

    for left_out, changes in VARIANTS.items():
        with patch.dict(vars(other_radio), changes):
            healthy = [peak(judge, own[m], at_s, at_s + DAY_S) for m, judge in judges.items() for at_s in starts_s]
            columns = [np.array([peak_with(*one) for one in some if one[0] in judges]) for some in extras.values()]
        for bar in (other_radio.BAR,) if changes else (0.5, 1.0, 1.5, 2.0):
            false_alarms = f"{np.sum(np.array(healthy) > bar)} in {len(healthy)}"
            yield [left_out, bar, false_alarms, *(f"{np.mean(peaks > bar):.1%}" for peaks in columns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("meters", 200), ("days", 13), ("attacks", 400), ("seed", 11)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    model, town, rng = Model(starter("lora"), "cpu"), Town(size.seed, cold_day=6), np.random.default_rng(size.seed)
    logs = (measure(model, town, (town.due(m, hour) for hour in range(24 * size.days))) for m in range(size.meters))
    own = {meter: log for meter, log in enumerate(logs) if log}

    def added(number: int, snr_db: int, frames: int, spoofed: bool) -> Extra:
        times_s = rng.uniform(LEARNING_DAYS + 0.5, size.days - 1) * DAY_S + GAPS_S[number % 2] * np.arange(frames)
        meter = number // 2 % size.meters
        radio = size.meters + number if spoofed else meter
        return meter, measure(model, town, (Uplink(time_s, radio, meter, 0, snr_db, True) for time_s in times_s))

    extras = {
        f"{sender}, {frames} at {snr_db} dB": [added(n, snr_db, frames, spoofed) for n in range(size.attacks)]
        for sender, spoofed in (("spoofer", True), ("owner", False))
        for snr_db, frames in SPOOFERS
    }
    print_table(["without", "bar", "false alarms in device-days", *extras], list(table(model, own, extras, size.days)))


if __name__ == "__main__":
    main()
