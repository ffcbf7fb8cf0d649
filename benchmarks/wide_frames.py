"""What becomes of simulated wide Wi-Fi frames: in the front end, in verdicts and in enrolments."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from benchmarks.trials.fleets import SEEDS, scene_of
from rffi.output import print_table
from rffi_inference.enrolment import EnrolmentConflict, pick_bursts
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import Question, answer
from rffi_matching.fingerprints import Dated
from rffi_matching.gallery import Gallery
from rffi_radio.bursts import Bursts
from rffi_radio.protocols.wifi.coding import HT_MODES, LEGACY_MODES
from rffi_radio.simulator.scene import Scene
from rffi_radio.simulator.traffic import WIDE_FORMATS
from rffi_store.bundle import starter

DEVICES, DAYS, ENROLLED, PROBES = 30, 3, 10, 4  # frames: a day, and of each device
MODES = (*LEGACY_MODES.values(), *HT_MODES)
CAPTURES = ((20e6, 25), (20e6, 15), (30e6, 25), (40e6, 25))  # sample rate in Hz, SNR in dB
TRAFFIC: dict[str, dict[str, Any]] = {name: {"wide_share": 1, "wide_formats": (name,)} for name in WIDE_FORMATS}
TRAFFIC |= {"triggered": {"triggered_share": 1}, "ordinary": {}}
DUPLICATES = ("duplicate40", "duplicate80")
OUTCOMES = ("accept", "reject", "unsupported_frame", "inconclusive")


def hear(model: Model, scene: Scene, device: int, day: int = 9, frames: int = PROBES) -> Bursts:
    packets = scene.record(device, day, frames, scene.address(device))
    return model.front_end.analyse(packets.samples.ravel(), packets.settings)


def flagged(model: Model, seeds: Sequence[int], rate_hz: float, snr_db: float, traffic: dict[str, Any]) -> str:
    faults = []
    for seed, device in product(seeds, range(10)):
        scene = scene_of("wifi", seed, snr_db, wifi_mode=MODES, **traffic)
        scene = replace(scene, settings=scene.settings.but(sample_rate=rate_hz))
        faults += [burst.fault for burst in hear(model, scene, device).records()]
    return f"{faults.count('unsupported_frame')} of {len(faults)}"


def enrol(model: Model, scene: Scene, devices: int = DEVICES, tally: Counter[str] | None = None) -> Gallery:
    templates, tally = [], Counter() if tally is None else tally
    for device in range(devices):
        days = []
        for day in range(DAYS):
            sent = scene.record(device, day, ENROLLED, scene.address(device))
            try:
                picked = pick_bursts(model, sent.body(), sent.settings)
            except EnrolmentConflict:
                picked = pick_bursts(model, sent.body(), sent.settings, force=True)
                tally["forced"] += 1
            days.append(Dated(picked.fingerprints, picked.dated().times_s + day * 86400))
            tally.update(wide=sum(kind in DUPLICATES for kind in sent.formats), sent=ENROLLED)
            tally["skipped"] += picked.skipped.get("unsupported_frame", 0)
        templates.append(model.template(f"d{device}", context_of(scene.settings), days))
    return Gallery(model.calibration, templates)


def senders(model: Model, scene: Scene, device: int) -> Iterator[tuple[str, Bursts]]:
    """The device's own frames, and those of others who pose as it. Forgers have exactly its carrier offset."""
    yield "its duplicates", hear(model, replace(scene, wide_share=1, wide_formats=DUPLICATES), device)
    yield "its ordinary frames", (own := hear(model, scene, device))
    yield "a stranger", hear(model, scene, DEVICES + device)
    for kind, flawless in (("a retuned forger", False), ("a flawless forger", True)):
        forged = hear(model, replace(scene, flawless=flawless), 2 * DEVICES + device)
        forged.cfo_hz[:] = own.cfo_hz.mean()
        yield kind, forged


def unmarked(bursts: Bursts) -> Bursts:
    """The same bursts, of which none gets a second look as a duplicate."""
    copy = replace(bursts, table=bursts.table.copy())
    copy.maybe_wide[:] = 0
    return copy


def outcomes(model: Model, gallery: Gallery, scene: Scene, bursts: Bursts, claim: str | None) -> list[str]:
    asked = answer(model, gallery, [Question(bursts, scene.settings, claim, each_burst=True)])
    return [one.verdict["reason"] if one.verdict["reason"] in OUTCOMES else one.verdict["decision"] for one in asked]


def verdicts(model: Model, seeds: Sequence[int]) -> Iterator[tuple[str, ...]]:
    tallies: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for seed in seeds:
        gallery = enrol(model, scene_of("wifi", seed))
        for snr_db, device in product((25, 15), range(DEVICES)):
            for kind, bursts in senders(model, scene := scene_of("wifi", seed, snr_db), device):
                for call, claim in (("identify", None), ("verify", f"d{device}")):
                    tally = tallies[f"{snr_db} dB", kind, call]
                    tally.update(outcomes(model, gallery, scene, bursts, claim), all=len(bursts))
                    tally["otherwise"] += outcomes(model, gallery, scene, unmarked(bursts), claim).count("reject")
    for title, tally in tallies.items():
        yield *title, *(f"{tally[name] / tally['all']:.1%}" for name in (*OUTCOMES, "otherwise"))


def enrolments(model: Model, seeds: Sequence[int]) -> Iterator[tuple[str, ...]]:
    """At 25 dB. The probes are ordinary frames."""
    for share in (0, 0.3):
        tally, own, others = Counter[str](), [], []
        for scene in (scene_of("wifi", seed) for seed in seeds):
            gallery = enrol(model, replace(scene, wide_share=share, wide_formats=DUPLICATES), tally=tally)
            for device in range(DEVICES):
                own += outcomes(model, gallery, scene, hear(model, scene, device), None)
                others += outcomes(model, gallery, scene, hear(model, scene, DEVICES + device), None)
        counts = (str(tally[name]) for name in ("sent", "wide", "skipped", "forced"))
        yield *counts, *(f"{found.count('accept') / len(found):.1%}" for found in (own, others))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS, help="one for each fleet")
    seeds, wifi = parser.parse_args().seeds, Model(starter("wifi"), "cpu")
    rows = [
        (
            f"{rate_hz / 1e6:g} MS/s, {snr_db} dB",
            *(flagged(wifi, seeds, rate_hz, snr_db, one) for one in TRAFFIC.values()),
        )
        for rate_hz, snr_db in CAPTURES
    ]
    print_table(("flagged by the front end", *TRAFFIC), rows)
    print_table(("SNR", "frames", "call", *OUTCOMES, "rejected otherwise"), list(verdicts(wifi, seeds)))
    columns = "frames to enrol", "duplicates", "skipped", "enrolments forced", "genuine accepted", "strangers accepted"
    print_table(columns, list(enrolments(wifi, seeds)))
