"""Trials on simulated fleets. Unless one says otherwise: 30 devices enrolled on three days, and 30 strangers."""

from dataclasses import replace
from functools import partial

from benchmarks import unfamiliar
from benchmarks.trials.bench import Tally, enrol, outcome
from benchmarks.trials.fleets import (
    PROTOCOLS,
    SEEDS,
    Rows,
    another_day,
    enrolled_on_days,
    frames_of,
    preambles_of,
    probe_fleet,
    scene_of,
)
from rffi import Client

KINDS = {"frames": frames_of, "preambles": preambles_of}


def frames(client: Client) -> Rows:
    """Whole frames beside the same frames cut to their preambles, enrolled and probed at one SNR."""
    for protocol, snr_db in (("wifi", 25), ("wifi", 15), ("lora", 25), ("lora", 10)):
        for kind, recorder in KINDS.items():
            records = (recorder(scene_of(protocol, seed, snr_db)) for seed in SEEDS)
            yield from another_day(client, ((own, {f"{protocol}, {snr_db} dB, {kind}": own}) for own in records))


def one_day(client: Client) -> Rows:
    """Enrolled on a single day, from frames or from preambles, and probed with both."""
    for protocol in PROTOCOLS:
        for kind, recorder in KINDS.items():
            scenes = (scene_of(protocol, seed) for seed in SEEDS[:3])
            fleets = (
                (recorder(scene), {f"{protocol}, {kind} then {later}": own(scene) for later, own in KINDS.items()})
                for scene in scenes
            )
            yield from another_day(client, fleets, days=1)


def weak_signals(client: Client) -> Rows:
    """Enrolled from frames at 25 dB. A third of the probes are strangers', as `confidence` assumes."""
    for protocol in PROTOCOLS:
        fleets = (
            (
                frames_of(scene_of(protocol, seed)),
                {
                    f"{protocol}, {kind} at {snr_db} dB": recorder(scene_of(protocol, seed, snr_db))
                    for kind, recorder in KINDS.items()
                    for snr_db in (30, 25, 20, 15, 10, 5)
                },
            )
            for seed in SEEDS[:3]
        )
        yield from another_day(client, fleets, strangers=15)


def held_out_flaws(client: Client) -> Rows:
    """The second simulator's radios."""
    for protocol in PROTOCOLS:
        for days, whole in ((3, False), (1, False), (3, True)):
            title = f"{protocol}, {'frames' if whole else 'preambles'}, enrolled on {days}"
            records = (partial(unfamiliar.Fleet(protocol, seed).record, frames=whole) for seed in SEEDS[:3])
            yield from another_day(client, ((own, {title: own}) for own in records), days=days, packets=20 * days)


def content(client: Client) -> Rows:
    """Every radio sends the same bytes; Wi-Fi radios have two antennas, or send wide and triggered frames."""
    for protocol, title, enrolment, probes in (
        ("wifi", "one payload", {"payload": bytes(range(200))}, {}),
        ("lora", "one payload", {"payload": bytes(range(24))}, {}),
        ("wifi", "three in ten with two antennas", {"two_antennas": 0.3}, {}),
        ("wifi", "40 and 80 MHz frames", {}, {"wide_share": 1}),
        ("wifi", "802.11ax uplinks", {}, {"triggered_share": 1}),
    ):
        scenes = (scene_of(protocol, seed, **enrolment) for seed in SEEDS[:3])
        fleets = ((frames_of(own), {f"{protocol}, {title}": frames_of(replace(own, **probes))}) for own in scenes)
        yield from another_day(client, fleets)


def meters(client: Client) -> Rows:
    """Enrolled from 20 SF7 frames on one day; then hopping, at SF7 to SF12, in 8 bits, over a swing of 20 °C."""
    usual = scene_of("lora", SEEDS[0], bits=8, temperature_swing_c=20)
    settings = usual.settings.but(center_frequency=868.2e6, channel_frequency=868.1e6)
    scene = replace(usual, settings=settings)
    with enrolled_on_days(client, frames_of(scene), 30, days=1, packets=20):
        for snr_db in (20, 10, 0):
            tally = Tally()
            for device in range(50):
                for step in range(6):
                    hop = settings.but(
                        channel_frequency=868.1e6 + 2e5 * ((device + step) % 3), spreading_factor=7 + step
                    )
                    heard = frames_of(replace(scene, settings=hop, snr_db=(snr_db, snr_db)))(device, 1 + step, 1)
                    verdict = client.identify(heard.flat(), **heard.flags())
                    (tally.genuine if device < 30 else tally.strangers).append(outcome(verdict, f"d{device}"))
            yield f"lora meters, {snr_db} dB", tally.figures()


def new_receiver(client: Client) -> Rows:
    """Five of the devices are enrolled again on a second receiver, and the other 25 are probed on both."""
    for protocol in PROTOCOLS:
        tallies = {"first": Tally(), "second": Tally()}
        for scene in (scene_of(protocol, seed) for seed in SEEDS[:3]):
            records = frames_of(scene), frames_of(replace(scene, settings=scene.settings.but(receiver="second")))
            with enrolled_on_days(client, records[0], 30, days=3):
                tallies["second"].forced += sum(enrol(client, f"d{d}", records[1](d, 4, 30), 4) for d in range(5))
                for record, tally in zip(records, tallies.values(), strict=True):
                    probe_fleet(client, record, range(5, 30), range(30, 50), tally)
        yield from ((f"{protocol}, {name} receiver", tally.figures()) for name, tally in tallies.items())


def large_fleet(client: Client) -> Rows:
    """`/identify` among 1,000, of which 300 are probed, with 300 strangers."""
    for protocol, seed in (("wifi", SEEDS[0]), ("wifi", SEEDS[1]), ("lora", SEEDS[0])):
        scene, tally = scene_of(protocol, seed), Tally()
        if protocol == "lora":  # a quarter of the samples to simulate
            scene = replace(scene, settings=scene.settings.but(sample_rate=250e3))
        with enrolled_on_days(client, frames_of(scene), 1000, days=3, packets=18, tallies=[tally]):
            probe_fleet(client, frames_of(scene), range(300), range(1000, 1300), tally)
        yield f"{protocol}, 1,000 devices{' that recalibrate daily' * scene.fleet.recalibrated}", tally.figures()
