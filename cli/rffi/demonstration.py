"""The demo's simulated fleets, and how their verdicts are scored."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from statistics import median

from rffi.client import Client
from rffi.sources import Body
from rffi_radio.settings import Protocol
from rffi_radio.simulator.scene import usual_scene

DEVICES, STRANGERS = 6, 3
ENROLMENT_PACKETS, PROBE_PACKETS = 40, 20
SEED = 2027  # picks the fleet
NAMES = {"wifi": "camera", "lora": "meter"}
HEADINGS = ("protocol", "sender", "packets", "accepted", "wrongly", "rejected", "inconclusive")

# A broken install falls far outside these; the measured error rates are in the manual.
LEAST_ACCEPTED, MOST_WRONG = 0.75, 0.05


@dataclass
class Result:
    protocol: Protocol
    rows: list[tuple[object, ...]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    accepted: int = 0
    misnamed: int = 0
    strangers_accepted: int = 0

    def summary(self) -> str:
        return (
            f"{self.protocol} (simulated): {self.accepted} of {DEVICES * PROBE_PACKETS} genuine packets accepted, "
            f"{self.misnamed} misnamed; {self.strangers_accepted} of {STRANGERS * PROBE_PACKETS} strangers' accepted; "
            f"{median(self.seconds) * 1e3:.1f} ms a call"
        )

    def works(self) -> bool:
        return (
            self.accepted >= LEAST_ACCEPTED * DEVICES * PROBE_PACKETS
            and self.misnamed <= MOST_WRONG * DEVICES * PROBE_PACKETS
            and self.strangers_accepted <= MOST_WRONG * STRANGERS * PROBE_PACKETS
        )


class Fleet:
    """Senders 0 to DEVICES - 1 are enrolled on day 0, and the rest are strangers."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.scene = usual_scene(protocol, SEED)
        self._enrolments = [self.scene.record(sender, 0, ENROLMENT_PACKETS) for sender in range(DEVICES)]

    def name(self, sender: int) -> str:
        return f"{NAMES[self.protocol]}-{sender + 1}" if sender < DEVICES else f"stranger-{sender - DEVICES + 1}"

    def enrol(self, client: Client) -> None:
        for sender, packets in enumerate(self._enrolments):
            client.enroll(self.name(sender), Body(packets.body(), packets.settings))
            client.update_device(self.name(sender), labels={"source": "simulated"})

    def identify(self, client: Client) -> Result:
        result = Result(self.protocol)
        for sender in range(DEVICES + STRANGERS):
            packets, decisions, right = self.scene.record(sender, 1, PROBE_PACKETS), Counter[str](), 0
            for packet in packets.samples:
                started = time.perf_counter()
                verdict = client.identify(packet, **packets.settings.model_dump())
                result.seconds.append(time.perf_counter() - started)
                decisions[verdict["decision"]] += 1
                right += verdict["device_id"] == self.name(sender)
            wrong = decisions["accept"] - right
            counts = (PROBE_PACKETS, right, wrong, decisions["reject"], decisions["inconclusive"])
            result.rows.append((self.protocol, self.name(sender), *counts))
            result.accepted += right
            result.misnamed += wrong if sender < DEVICES else 0
            result.strangers_accepted += wrong if sender >= DEVICES else 0
        return result


def keep_talking(client: Client, fleets: list[Fleet]) -> None:
    """Send a few packets a second for ever, each from a sender picked at random and on a new simulated day."""
    weights = [3] * DEVICES + [1] * STRANGERS
    for day in count(2):
        fleet = random.choice(fleets)
        packets = fleet.scene.record(random.choices(range(len(weights)), weights)[0], day, 1)
        client.identify(packets.samples[0], **packets.settings.model_dump())
        time.sleep(random.expovariate(3))
