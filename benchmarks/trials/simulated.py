"""Trials on simulated fleets whose seeds nothing was trained, calibrated or tuned on."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from benchmarks.trials.bench import Figures, Heard, Tally, enrol, enrolled, outcome, probe
from rffi import Client
from rffi_matching.rates import equal_error_rate
from rffi_radio.settings import Protocol
from rffi_radio.simulator.scene import Scene, usual_scene

SEEDS = range(7000, 7005)
PROTOCOLS: tuple[Protocol, ...] = ("wifi", "lora")
Rows = Iterator[tuple[str, Figures]]
Recorder = Callable[[Scene, int, int, int], Heard]


def hear(scene: Scene, device: int, day: int, packets: int) -> Heard:
    recorded = scene.record(device, day, packets)
    return Heard(recorded.samples, recorded.settings)


def hear_unfamiliar(scene: Scene, device: int, day: int, packets: int) -> Heard:
    """Add flaws of forms that the simulator lacks: a limiter with memory, a spur and a rippling supply."""
    samples, settings = hear(scene, device, day, packets)
    own, today = np.random.default_rng([scene.seed, device]), np.random.default_rng([scene.seed, device, day])
    limit, spur, ripple, spur_at, ripple_at = own.standard_normal(5) + 0.1 * today.standard_normal(5)
    chips = np.arange(samples.shape[1]) * settings.signal_bandwidth_hz / settings.sample_rate
    dc = samples.mean()
    envelope = lfilter([0.5], [1, -0.5], np.abs(samples - dc) / np.std(samples, axis=1, keepdims=True))
    gain = (1 + (0.15 * (1 + 0.3 * limit) * envelope) ** 4) ** -0.25
    gain = gain * (1 + 0.01 * ripple * np.cos(chips * 0.02 * np.exp(0.2 * ripple_at)))
    return Heard(
        (samples - dc) * gain * np.exp(0.01j * spur * np.cos(chips * 0.3 * np.exp(0.2 * spur_at))) + dc, settings
    )


def _fleet(scene: Scene, devices: int, record: Recorder = hear, packets: int = 30) -> dict[str, Heard]:
    return {f"d{device}": record(scene, device, 0, packets) for device in range(devices)}


def _another_day(client: Client, scenes: list[Scene], devices: int, strangers: int, record: Recorder = hear) -> Figures:
    tally = Tally()
    for scene in scenes:
        with enrolled(client, _fleet(scene, devices, record), tally):
            for device in range(devices + strangers):
                outcomes = probe(client, f"d{device}", record(scene, device, 1, 6))
                (tally.genuine if device < devices else tally.strangers).extend(outcomes)
    return tally.figures()


def another_day(client: Client) -> Rows:
    for protocol in PROTOCOLS:
        scenes = [usual_scene(protocol, seed) for seed in SEEDS]
        yield f"{protocol}, 30 devices", _another_day(client, scenes, 30, 20)
        many = [usual_scene(protocol, seed) for seed in range(SEEDS[0], SEEDS[0] + 20)]
        yield f"{protocol}, 3 devices", _another_day(client, many, 3, 10)
        yield f"{protocol}, 150 devices", _another_day(client, scenes[:1], 150, 100)
        yield f"{protocol}, unfamiliar flaws", _another_day(client, scenes[:3], 30, 20, hear_unfamiliar)
    office = [replace(usual_scene("wifi", seed), two_antennas=0.3) for seed in SEEDS]
    yield "wifi, 30% with two antennas", _another_day(client, office, 30, 20)
    alike = [replace(usual_scene("lora", seed), compensated=True) for seed in SEEDS[:3]]
    yield "lora, compensated oscillators", _another_day(client, alike, 30, 20)


def meters(client: Client) -> Rows:
    """Enrolled from 20 SF7 packets; then hopping, at SF7-12, in 8 bits, over a swing of 20 °C."""
    usual = usual_scene("lora", SEEDS[0])
    settings = usual.settings.but(center_frequency=868.2e6, channel_frequency=868.1e6)
    scene = replace(usual, settings=settings, bits=8, temperature_swing_c=20)
    with enrolled(client, _fleet(scene, 30, packets=20)):
        for snr_db, packets in ((20, 1), (10, 1), (10, 8), (0, 1), (-10, 1)):
            tally = Tally()
            for device, step in np.ndindex(40, 6):
                hop = settings.but(channel_frequency=868.1e6 + 2e5 * ((device + step) % 3), spreading_factor=7 + step)
                heard = hear(replace(scene, settings=hop, snr_db=(snr_db, snr_db)), device, 1 + step, packets)
                verdict = client.identify(heard.flat(), **heard.flags())
                (tally.genuine if device < 30 else tally.strangers).append(outcome(verdict, f"d{device}"))
            yield f"lora meters, {snr_db} dB, {packets} at a time", tally.figures()


def new_receiver(client: Client) -> Rows:
    """Five of 30 devices are enrolled again on a second receiver, and the other 25 probed on it."""
    for protocol in PROTOCOLS:
        tally = Tally()
        for scene in (usual_scene(protocol, seed) for seed in SEEDS[:3]):
            moved = replace(scene, settings=scene.settings.but(receiver="second"))
            with enrolled(client, _fleet(scene, 30), tally):
                for device in range(5):
                    enrol(client, f"d{device}", hear(moved, device, 1, 30))
                for device in range(5, 50):
                    outcomes = probe(client, f"d{device}", hear(moved, device, 2, 6))
                    (tally.genuine if device < 30 else tally.strangers).extend(outcomes)
        yield f"{protocol}, new receiver", tally.figures()


def attacks(client: Client) -> Rows:
    """Strangers retuned to an enrolled offset; and enrolled devices' packets replayed through a flawless radio."""
    for protocol in PROTOCOLS:
        retuned, replayed = Tally(), Tally()
        for scene in (usual_scene(protocol, seed) for seed in SEEDS[:3]):
            with enrolled(client, _fleet(scene, 30)):
                for device in range(30):
                    victim, attacker = scene.record(device, 1, 6), scene.record(30 + device, 1, 6)
                    genuine = probe(client, f"d{device}", Heard(victim.samples, victim.settings))
                    heard = Heard(attacker.samples, attacker.settings).shifted(victim.cfo_hz.mean() - attacker.cfo_hz)
                    retuned.genuine += genuine
                    retuned.strangers += probe(client, "", heard)
                    # Recorded at 25 dB and heard again at 25 dB: the noise doubles.
                    copy = hear(replace(scene, snr_db=(22, 22)), device, 1, 6)
                    replayed.genuine += probe(client, f"d{device}", copy)
        yield f"{protocol}, strangers retuned", retuned.figures()
        yield f"{protocol}, replayed", replayed.figures()


def large_fleet(client: Client) -> Rows:
    """`/verify` among 5,000: a device's own packet, and an unenrolled device's under the same name."""
    for protocol in PROTOCOLS:
        scene = usual_scene(protocol, SEEDS[0])
        if protocol == "lora":  # a quarter of the samples to store
            scene = replace(scene, settings=scene.settings.but(sample_rate=250e3))
        for device in range(5000):
            client.enroll(f"{protocol}{device}", hear(scene, device, 0, 20).body(), force=True)
        scores, accepted = np.full((2, 2000), -np.inf), np.zeros((2, 2000))
        for stranger, device in np.ndindex(scores.shape):
            name, heard = f"{protocol}{device}", hear(scene, device + 5000 * stranger, 1, 1)
            verdict = client.verify(name, heard.flat(), **heard.flags())
            accepted[stranger, device] = verdict["decision"] == "accept"
            scores[stranger, device] = {c["device_id"]: c["score"] for c in verdict["candidates"]}.get(name, -np.inf)
        figures = {"genuine": accepted[0].mean(), "strangers": accepted[1].mean(), "eer": equal_error_rate(*scores)}
        yield f"{protocol}, /verify among 5,000", figures
