"""Damaged packets, and undamaged ones that might be taken for them."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.faults.harm import HARMS, Target
from benchmarks.trials import real
from benchmarks.trials.bench import Heard, enrolled, verdicts
from benchmarks.trials.fleets import Rows
from benchmarks.unfamiliar import Fleet
from rffi import Client
from rffi_radio.dsp.arrays import Samples
from rffi_radio.files import open_capture
from rffi_radio.front_end import FrontEnd, FrontEndSpec
from rffi_radio.samples import decode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.scene import Scene, varied_scene
from rffi_radio.streams.plans import preamble_samples

PACKETS, SEED = 200, 5


def _front_end(settings: RadioSettings) -> FrontEnd:
    return FrontEnd(FrontEndSpec(protocol=settings.protocol, representation="frame"))


def _harmed(heard: Heard, harm: str, in_preamble: bool, other: Samples, rng: Generator) -> Heard:
    settings, rows = heard.settings.but(packet_samples=None), []
    preamble = preamble_samples(settings)
    for samples in heard.samples[np.arange(PACKETS) % len(heard.samples)]:
        start = max(0, round(_front_end(settings).analyse(samples, settings).start_sample[0]))
        level = np.abs(samples - samples.mean())
        stop = start + preamble if in_preamble else np.flatnonzero(level > level.max() / 3)[-1]
        rows.append(HARMS[harm](Target(samples, start, preamble, int(rng.integers(start, stop)), other), rng))
    return Heard(np.array(rows), heard.settings)


def _shares(client: Client, heard: Heard) -> Counter[str]:
    found = verdicts(client, heard)
    counts = Counter("damaged" if one["reason"] == "damaged" else one["decision"] for one in found)
    counts["not found"] = len(heard.samples) - len(found)
    return Counter({name: count / len(heard.samples) for name, count in counts.items()})


def _strangers(client: Client, genuine: Heard) -> Heard:
    """Simulated radios, retuned to the device. The recordings have too few real strangers to count rare accepts."""
    settings, scenes = genuine.settings.but(packet_samples=None, datatype="cf32_le"), range(100, 150)
    scenes = [Scene(settings, seed, snr_db=(35, 35), frame_bytes=(20, 20)) for seed in scenes]
    rows = [row for scene in scenes for row in scene.record(0, 0, 4, scene.address(0)).samples]
    length = max(map(len, rows))
    heard = Heard(np.array([np.pad(row, (0, length - len(row)), "mean") for row in rows]), settings)
    return heard.shifted(np.median(real.offsets_hz(client, genuine)) - real.offsets_hz(client, heard))


def damaged(client: Client) -> Rows:
    """The real router and node, each enrolled undamaged, with damage at random places and of random sizes."""
    rng, length = np.random.default_rng(SEED), real.ROUTER_FRAME_SAMPLES
    for name, first, later, samples in (
        ("router", "wifi-router/cable", "wifi-router/air", length),
        ("node", "lora-frames", "lora-frames", None),
    ):
        enrolment, probes = (real.labelled(folder, length=samples)[name] for folder in (first, later))
        with enrolled(client, {name: enrolment}):
            strangers = _strangers(client, probes)
            cases = [
                (harm, where) for harm in HARMS for where in ("preamble", "frame")[: 1 + (harm != "missing start")]
            ]
            for harm, where in [("undamaged", ""), *cases]:
                own, others = (
                    _shares(
                        client, _harmed(heard, harm, where == "preamble", strangers.samples[0], rng) if where else heard
                    )
                    for heard in (probes, strangers)
                )
                figures = {key: own[key] for key in ("reject", "damaged", "accept", "not found")}
                yield (
                    f"{name}, {harm} {where and 'in the ' + where}",
                    figures | {"strangers accepted": others["accept"]},
                )


def _share_damaged(recordings: Iterable[tuple[Samples, RadioSettings]]) -> dict[str, float]:
    flags = np.concatenate(
        [_front_end(settings).analyse(samples, settings).damaged for samples, settings in recordings]
    )
    return {"packets": len(flags), "damaged": np.mean(flags > 0)}


def undamaged(_: Client) -> Rows:
    """Real packets, less those that their recording marks as having lost their start."""
    for folder in ("wifi-router", "wifi-phones", "lora-boards", "lora-packets", "lora-frames"):
        flags = []
        for path in real._recordings(folder):
            capture = open_capture(path)
            settings, marks = capture.settings, json.loads(path.read_text())["annotations"]
            cut_short = np.array([mark["core:sample_start"] for mark in marks if mark.get("trial:optional")])
            bursts = _front_end(settings).analyse(decode(capture.read(), settings.datatype), settings).records()
            near = preamble_samples(settings) / 2
            flags += [burst.damaged > 0 for burst in bursts if not (abs(cut_short - burst.start_sample) < near).any()]
        yield folder, {"packets": len(flags), "damaged": np.mean(flags)}


def unusual_radios(_: Client) -> Rows:
    """Undamaged frames from simulated radios with flaws of random form, and with flaws of kinds never trained on."""
    for protocol in ("wifi", "lora"):
        for snr_db in (10, 25, 40):
            scenes = [replace(varied_scene(protocol, SEED, n), snr_db=(snr_db, snr_db)) for n in range(500)]
            sent = (scene.record(0, 0, 1, scene.address(0)) for scene in scenes)
            yield f"{protocol}, random flaws, {snr_db} dB", _share_damaged((p.samples[0], p.settings) for p in sent)
            heard = (Fleet(protocol, 1000 * SEED + n, (snr_db, snr_db)).record(0, 0, 1, True) for n in range(200))
            yield f"{protocol}, unfamiliar, {snr_db} dB", _share_damaged((h.samples[0], h.settings) for h in heard)
