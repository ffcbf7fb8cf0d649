"""Trials on the real recordings, in the folder that RFFI_RECORDINGS names."""

import json
import os
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.trials.bench import Heard, Tally, enrolled, probe, verdicts
from benchmarks.trials.simulated import Rows
from rffi import Client
from rffi_radio.files import open_capture
from rffi_radio.samples import decode

MOST_PACKETS = 200


def _recordings(folder: str) -> list[Path]:
    return sorted(Path(os.environ["RFFI_RECORDINGS"], folder).rglob("*.sigmf-meta"))


def labelled(folder: str) -> dict[str, Heard]:
    """Up to MOST_PACKETS of each label, evenly spread."""
    packets, settings = defaultdict(list), {}
    for capture in map(open_capture, _recordings(folder)):
        for mark in capture.marks:
            packets[mark.label].append(decode(capture.read(mark.first, mark.count), capture.settings.datatype))
            settings[mark.label] = capture.settings
    return {
        label: Heard(
            np.array(rows)[np.linspace(0, len(rows) - 1, min(len(rows), MOST_PACKETS)).astype(int)], settings[label]
        )
        for label, rows in packets.items()
    }


def _offsets_hz(client: Client, heard: Heard) -> np.ndarray:
    return np.array([verdict["bursts"][0]["cfo_hz"] for verdict in verdicts(client, heard)])


def detection(client: Client) -> Rows:
    """Against the recordings' own marks, whose offsets are themselves estimates."""
    for folder in ("wifi-router", "wifi-phones", "lora-boards", "lora-packets"):
        marked, unmarked, errors = 0, 0, []
        for path in _recordings(folder):
            settings, bursts = open_capture(path).settings, [verdict["bursts"][0] for verdict in client.scan(path)]
            slack = settings.sample_rate / settings.signal_bandwidth_hz * (16 if settings.protocol == "wifi" else 8)
            for mark in json.loads(path.read_text())["annotations"]:
                start = mark.get("trial:preamble_start", mark["core:sample_start"])
                near = [burst for burst in bursts if abs(burst["start_sample"] - start) <= slack][:1]
                bursts = [burst for burst in bursts if burst not in near]
                if not mark.get("trial:optional"):
                    marked += 1
                    errors += [abs(burst["cfo_hz"] - mark["trial:cfo_hz"]) for burst in near]
            unmarked += len(bursts)
        yield folder, {"found": len(errors) / marked, "unmarked": unmarked / marked, "cfo_error_hz": np.median(errors)}


def boards(client: Client) -> Rows:
    """Enrolled by cable and probed over the air; each board in turn is the stranger."""
    cable, air = labelled("lora-boards/cable"), labelled("lora-boards/air")
    tallies: dict[str, Tally] = defaultdict(Tally)
    for stranger in cable:
        fleet = {name: heard for name, heard in cable.items() if name != stranger}
        with enrolled(client, fleet, tallies["boards"]):
            for name in fleet:
                genuine = probe(client, name, air[name])
                tallies["boards"].genuine += genuine
                tallies["boards, strangers retuned"].genuine += genuine
                retuned = air[stranger].shifted(
                    _offsets_hz(client, cable[name]).mean() - _offsets_hz(client, air[stranger])
                )
                tallies["boards, strangers retuned"].strangers += probe(client, stranger, retuned)
            tallies["boards"].strangers += probe(client, stranger, air[stranger])
            for drift_hz in (45, 200, 1800):
                _drifted(client, fleet, air, drift_hz, tallies[f"boards, drift {drift_hz} Hz"])
            reference, *others = fleet
            client.update_device(reference, reference=True)
            for drift_hz in (45, 200, 1800):
                verdicts(client, air[reference].shifted(drift_hz))
                time.sleep(1.5)  # the tracked offset reaches the gallery within a second
                tally = tallies[f"boards, drift {drift_hz} Hz, one reference"]
                _drifted(client, {name: fleet[name] for name in others}, air, drift_hz, tally)
    yield from ((name, tally.figures()) for name, tally in tallies.items())


def _drifted(client: Client, fleet: dict[str, Heard], air: dict[str, Heard], drift_hz: float, tally: Tally) -> None:
    for name in fleet:
        tally.genuine += probe(client, name, air[name].shifted(drift_hz))


def others(client: Client) -> Rows:
    for name, first, later, left_out in (
        ("router", "wifi-router/cable", "wifi-router/air", None),
        ("SF7 node", "lora-packets/sf7-first", "lora-packets/sf7-later", None),
        ("phones", "wifi-phones/position-1", "wifi-phones/position-2", "zen"),
    ):
        tally, fleet = Tally(), {label: heard for label, heard in labelled(first).items() if label != left_out}
        with enrolled(client, fleet, tally):
            for label, heard in labelled(later).items():
                (tally.genuine if label in fleet else tally.strangers).extend(probe(client, label, heard))
        yield name, tally.figures()
