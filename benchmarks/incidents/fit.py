"""Show what each bar, and each allowance, does for the test for another radio, with no service in the way.

The defaults of `rffi_matching.watch.other_radio` were chosen from this table, on seed 1.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.incidents.town import DAY_S, HOUR_S, RECEIVERS, SETTINGS, Town, Uplink
from rffi.output import print_table
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import find_bursts
from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints
from rffi_matching.gallery import Gallery
from rffi_matching.templates import ENOUGH_BURSTS
from rffi_matching.watch import other_radio
from rffi_matching.watch.receptions import Judge, Receptions
from rffi_store.bundle import starter

LEARNING_DAYS, ATTACK_HOUR, KEPT_HOURS = 3, 104, 48
ATTACKS = ((15, 5), (5, 20))  # dB, frames
VARIANTS = {
    "nothing": (),
    "the schedule": ("EXTRA_WEIGHT", "ON_SCHEDULE_ALLOWANCE"),
    "the allowance for few packets": ("FEW_ALLOWANCE",),
    "the allowance for picking": ("PICKING_ALLOWANCE",),
}
CONTEXTS = [context_of(SETTINGS.but(receiver=name)) for name in RECEIVERS]


class Log(NamedTuple):
    times_s: Floats
    receivers: Ints
    prints: Fingerprints

    def part(self, rows: np.ndarray) -> "Log":
        return Log(self.times_s[rows], self.receivers[rows], self.prints[rows])

    def merged(self, other: "Log") -> "Log":
        times_s, prints = np.r_[self.times_s, other.times_s], Fingerprints.join([self.prints, other.prints])
        return Log(times_s, np.r_[self.receivers, other.receivers], prints).part(np.argsort(times_s, kind="stable"))


def measure(model: Model, town: Town, uplinks: Iterable[Uplink]) -> Log:
    rows = []
    for time_s, settings, body in (one for uplink in uplinks for one in town.hear(uplink)):
        if len(bursts := find_bursts(model, body, settings)) == 1 and bursts.usable()[0]:
            rows.append((time_s, RECEIVERS.index(settings.receiver), model.fingerprint(bursts, settings)))
    times_s, receivers, prints = zip(*rows, strict=True)
    return Log(np.array(times_s), np.array(receivers), Fingerprints.join(prints))


def evidence_at(judge: Judge, log: Log, moments_s: Floats) -> Floats:
    times_s, packet = np.unique(log.times_s, return_inverse=True)
    heard = judge.again(
        Receptions(packet, log.receivers, CONTEXTS, log.prints, *[np.zeros(0)] * 2, 0 * packet[: len(times_s)], times_s)
    )
    scores, found = heard.packet_scores(), np.full(len(moments_s), -np.inf)
    for at, last in enumerate(np.searchsorted(times_s, moments_s).tolist()):
        if scores[last] < 0:
            found[at] = other_radio.weigh(judge, heard, last, times_s > times_s[last] - KEPT_HOURS * HOUR_S).evidence
    return found


def table(model: Model, own: list[Log], spoofers: dict[int, list[Log]]) -> list[list[object]]:
    templates = [
        model.template(str(meter), context, [Dated(log.prints[rows], log.times_s[rows])])
        for meter, log in enumerate(own)
        for number, context in enumerate(CONTEXTS)
        if (rows := (log.receivers == number) & (log.times_s < LEARNING_DAYS * DAY_S)).sum() >= ENOUGH_BURSTS
    ]
    gallery, lines = Gallery(model.calibration, templates), []
    for left_out, names in VARIANTS.items():
        peaks, defaults = defaultdict(list), {name: getattr(other_radio, name) for name in names}
        vars(other_radio).update(dict.fromkeys(names, 0.0))
        for meter, log in enumerate(own):
            judge, moments_s = Judge(gallery, str(meter)), np.unique(log.times_s[log.times_s > LEARNING_DAYS * DAY_S])
            evidence, days = evidence_at(judge, log, moments_s), moments_s // DAY_S
            peaks[None] += [evidence[days == day].max() for day in np.unique(days)]
            for snr_db, logs in spoofers.items():
                for theirs in logs[meter :: len(own)]:
                    peaks[snr_db].append(evidence_at(judge, log.merged(theirs), np.unique(theirs.times_s)).max())
        vars(other_radio).update(defaults)
        for bar in (0.6, 0.8, 1.0, 1.2, 1.5, 2.0):
            false_alarms = f"{np.sum(np.array(peaks[None]) > bar)} in {len(peaks[None])}"
            lines.append([left_out, bar, false_alarms, *(f"{np.mean(np.array(peaks[s]) > bar):.1%}" for s in spoofers)])
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("meters", 120), ("days", 11), ("spoofers", 240), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    model, town = Model(starter("lora"), "cpu"), Town(size.seed, cold_day=7)
    own = [measure(model, town, (town.due(m, hour) for hour in range(24 * size.days))) for m in range(size.meters)]

    def attack(number: int, snr_db: int, frames: int) -> Log:
        times_s = (ATTACK_HOUR + np.arange(frames)) * HOUR_S + 1700 + number
        return measure(model, town, (Uplink(t, 1000 + number, number % size.meters, 0, snr_db, True) for t in times_s))

    spoofers = {snr_db: [attack(n, snr_db, frames) for n in range(size.spoofers)] for snr_db, frames in ATTACKS}
    caught = [f"caught in {frames} at {snr_db} dB" for snr_db, frames in ATTACKS]
    print_table(["without", "bar", "false alarms in device-days", *caught], table(model, own, spoofers))


if __name__ == "__main__":
    main()
