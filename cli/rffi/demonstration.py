"""The demo's simulated fleets, and how their verdicts are scored."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from rffi.client import Client
from rffi.sources import Body
from rffi_radio.protocols.registry import PROTOCOLS
from rffi_radio.settings import Protocol
from rffi_radio.simulator.scene import Packets, usual_scene

if TYPE_CHECKING:
    from rffi_inference.verdict import Verdict

DEVICES, STRANGERS = 6, 3
ENROLMENT_DAYS, DAILY_PACKETS, PROBE_PACKETS = 3, 15, 20
SEED = 2027  # picks the fleet
HEADINGS = ("protocol", "sender", "packets", "accepted", "wrongly", "rejected", "inconclusive")

# A broken install falls far outside these; the measured error rates are in the manual.
LEAST_ACCEPTED, MOST_WRONG, LEAST_CAUGHT = 0.75, 0.05, 0.75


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


class Spoofing(NamedTuple):
    protocol: Protocol
    address: str
    owner: str
    spoofer: str
    genuine_accepted: int
    caught: int
    incidents: list[dict[str, Any]]

    def summary(self) -> str:
        return (
            f"{self.protocol} (simulated): {self.spoofer} sent {PROBE_PACKETS} frames from {self.address}, the address "
            f"of {self.owner}: {self.caught} caught; {self.genuine_accepted} of its owner's {PROBE_PACKETS} accepted"
        ) + "".join(f"\n  incident {one['id']}, {one['kind']}: {one['summary']}" for one in self.incidents)

    def works(self) -> bool:
        return self.caught >= LEAST_CAUGHT * PROBE_PACKETS and [one["kind"] for one in self.incidents] == ["spoofing"]


class Fleet:
    """Senders 0 to DEVICES - 1 are enrolled on the first days, and the rest are strangers. All send whole frames."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.scene = usual_scene(protocol, SEED)
        self._enrolments = {
            (sender, day): self._frames(sender, day, DAILY_PACKETS)
            for sender in range(DEVICES)
            for day in range(ENROLMENT_DAYS)
        }

    def _frames(self, sender: int, day: int, frames: int) -> Packets:
        return self.scene.record(sender, day, frames, self.scene.address(sender))

    def name(self, sender: int) -> str:
        kind = PROTOCOLS[self.protocol].example_device
        return f"{kind}-{sender + 1}" if sender < DEVICES else f"stranger-{sender - DEVICES + 1}"

    def enrol(self, client: Client) -> None:
        for (sender, day), packets in self._enrolments.items():
            body, then = Body(packets.body(), packets.settings), datetime.now(UTC) - timedelta(ENROLMENT_DAYS - day)
            client.enroll(self.name(sender), body, address=self.scene.address(sender), captured_at=then)
        for sender in range(DEVICES):
            client.update_device(self.name(sender), labels={"source": "simulated"})

    def identify(self, client: Client) -> Result:
        result = Result(self.protocol)
        for sender in range(DEVICES + STRANGERS):
            packets, decisions, right = self._frames(sender, ENROLMENT_DAYS, PROBE_PACKETS), Counter[str](), 0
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

    def send_frames(self, client: Client, sender: int, owner: int, day: int, frames: int) -> list["Verdict"]:
        """Scan whole frames that `sender` sends from `owner`'s address."""
        packets = self.scene.record(sender, day, frames, self.scene.address(owner))
        return client.scan(packets.samples, decode=True, **packets.settings.model_dump())

    def spoof(self, client: Client) -> Spoofing:
        """The first stranger takes the first device's address."""
        day = ENROLMENT_DAYS
        genuine, forged = (self.send_frames(client, sender, 0, day, PROBE_PACKETS) for sender in (0, DEVICES))
        accepted = sum(verdict["decision"] == "accept" for verdict in genuine)
        caught = sum(verdict["reason"] == "claim_mismatch" for verdict in forged)
        names, incidents = (self.name(0), self.name(DEVICES)), client.incidents(device_id=self.name(0))
        return Spoofing(self.protocol, self.scene.address(0), *names, accepted, caught, incidents)


def keep_talking(client: Client, fleets: list[Fleet]) -> None:
    """Send a few packets a second for ever, each from a sender picked at random and on a new simulated day."""
    weights = [3] * DEVICES + [1] * STRANGERS
    for day in count(ENROLMENT_DAYS + 1):
        fleet = random.choice(fleets)
        [sender] = random.choices(range(len(weights)), weights)
        fleet.send_frames(client, sender, 0 if sender == DEVICES else sender, day, 1)  # the spoofer carries on
        time.sleep(random.expovariate(3))
