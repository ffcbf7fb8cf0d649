"""Watch radios that the test was not fitted on: those of the second simulator, and the real ones.

Each device sends hourly, and then all of them are spoofed at once. Never tune on these figures.
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from benchmarks.trials.bench import FIRST_DAY, Heard, enrol
from benchmarks.trials.real import ROUTER_FRAME_SAMPLES, labelled
from benchmarks.unfamiliar import Fleet
from rffi import Client
from rffi.output import note, print_table
from rffi.throwaway import throwaway_service
from rffi_radio.front_end import FrontEnd, FrontEndSpec

DEVICES, DAYS, SPOOFED_FRAMES = 20, 5, 5


class Trial(NamedTuple):
    title: str
    enrolled: Sequence[Mapping[str, Heard]]  # [day]
    later: Mapping[str, Heard]  # a packet an hour
    spoofers: Mapping[str, Heard]  # by victim


def trials(seed: int) -> Iterator[Trial]:
    for protocol in ("lora", "wifi"):
        fleet, names = Fleet(protocol, seed, (12, 25)), {f"{protocol}-{number}": number for number in range(DEVICES)}
        days = [{name: fleet.record(n, day, 24, frames=True) for name, n in names.items()} for day in range(3 + DAYS)]
        later = {
            name: heard._replace(samples=np.concatenate([day[name].samples for day in days[3:]]))
            for name, heard in days[0].items()
        }
        spoofers = {name: fleet.record(DEVICES + n, 3 + DAYS, SPOOFED_FRAMES, frames=True) for name, n in names.items()}
        for count in (3, 1):
            yield Trial(f"second simulator, {protocol}, enrolled on {count} of 3 days", days[:count], later, spoofers)
    if "RFFI_RECORDINGS" in os.environ:
        cable, air = labelled("lora-boards/cable"), labelled("lora-boards/air")
        neighbours = zip(air, np.roll(list(air), 1), strict=True)
        yield Trial("real boards", [cable], air, {name: air[other] for name, other in neighbours})
        cable, air = (labelled(f"wifi-router/{place}", length=ROUTER_FRAME_SAMPLES) for place in ("cable", "air"))
        yield Trial("real router", [{"router": cable["router"]}], {"router": air["router"]}, {})


def _latest_offset_hz(heard: Heard) -> float:
    bursts = FrontEnd(FrontEndSpec(protocol=heard.settings.protocol)).analyse(heard.flat(), heard.body().settings)
    return float(np.median(bursts.cfo_hz[-SPOOFED_FRAMES:]))


def _listed(kinds: Sequence[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(kinds).items()) or "none"


def run(client: Client, trial: Trial) -> list[object]:
    def send(name: str, heard: Heard, packet: int, hour: float) -> None:
        moment = FIRST_DAY + timedelta(days=3, hours=hour)
        client.verify(name, heard.samples[packet].astype(np.complex64), **heard.flags(), captured_at=moment)

    def alarms() -> list[str]:
        return [one["kind"] for one in client.incidents(state="unresolved", limit=1000) if "silent" not in one["kind"]]

    for day, fleet in enumerate(trial.enrolled):
        for name, heard in fleet.items():
            enrol(client, name, heard, day)
    hours = min(len(heard.samples) for heard in trial.later.values()) - SPOOFED_FRAMES
    retuned = {}
    for name, heard in trial.spoofers.items():
        retuned[name] = heard.shifted(_latest_offset_hz(trial.later[name]) - _latest_offset_hz(heard))
    for hour in range(hours + SPOOFED_FRAMES):
        if hour == hours:
            false_alarms = alarms()
            for one in client.incidents(state="unresolved", limit=1000):
                client.update_incident(one["id"], resolution="dismissed")
        for number, (name, heard) in enumerate(trial.later.items()):
            send(name, heard, hour, hour + number / 100)
        for number, (name, heard) in enumerate(retuned.items() if hour >= hours else ()):
            send(name, heard, hour - hours, hour + 0.5 + number / 100)
    caught = f"{len(retuned)} spoofers: {_listed(alarms())}"
    return [trial.title, round(hours * len(trial.later) / 24), _listed(false_alarms), caught]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7200)
    rows = []
    for trial in trials(parser.parse_args().seed):
        with throwaway_service() as service:
            rows.append(run(service.wait(), trial))
            note(str(rows[-1]))
    print_table(("radios", "device-days", "false alarms", f"after {SPOOFED_FRAMES} frames each from"), rows)


if __name__ == "__main__":
    main()
