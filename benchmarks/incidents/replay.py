"""What happens in the town, and the sensors that post it to a real service."""

import http.client
import time
from collections import defaultdict
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, urlencode

import numpy as np

from benchmarks.incidents.town import DAY_S, HOUR_S, RECEIVERS, Town, Uplink
from rffi_radio.files.times import write_time
from rffi_radio.settings import RadioSettings
from tests.service.harness import ADMIN_KEY, RAW

LEARNING_DAYS = 3
SPOOFERS = ((15, 5), (5, 20))  # dB on the best link, frames
GAPS_S = (HOUR_S, 20)  # half of them send hourly, and half all at once
REPLACED = 5  # meters; every other one is spoofed once
SWAPPED = RECEIVERS[1]


class Attack(NamedTuple):
    meter: int
    snr_db: float
    frames: list[Uplink]


class Story:
    """After the learning: spoofers throughout, a cold morning, a swapped SDR, and a few replaced meters."""

    def __init__(self, meters: int, days: int, seed: int) -> None:
        self.meters, self.days, watched = meters, days, days - LEARNING_DAYS
        self.cold_day, self.swap_s = LEARNING_DAYS + watched // 3, (LEARNING_DAYS + watched * 2 // 3 + 0.5) * DAY_S
        self.town, rng = Town(seed, self.cold_day, {SWAPPED: self.swap_s}), np.random.default_rng(seed)
        order = rng.permutation(meters).tolist()
        self.replaced = {meter: rng.uniform(days - 2.5, days - 1.5) * DAY_S for meter in order[-REPLACED:]}
        self.attacks, self._forged = [], defaultdict(list)
        for number, meter in enumerate(order[:-REPLACED]):
            (snr_db, count), gap_s = SPOOFERS[number % 2], GAPS_S[number // 2 % 2]
            times_s = rng.uniform(LEARNING_DAYS + 0.5, days - 1.2) * DAY_S + gap_s * np.arange(count)
            # Each bears the counter that the network expects next.
            frames = [
                Uplink(t, meters + meter, meter, int(t // HOUR_S) + 1 + n, snr_db, True) for n, t in enumerate(times_s)
            ]
            self.attacks.append(Attack(meter, snr_db, frames))
            for frame in frames:
                self._forged[int(frame.time_s // HOUR_S)].append(frame)

    def uplinks(self, hour: int) -> list[Uplink]:
        due = [self.town.due(meter, hour) for meter in range(self.meters)]
        own = [
            one._replace(radio=2 * self.meters + one.meter)
            if one.time_s > self.replaced.get(one.meter, np.inf)
            else one
            for one in due
        ]
        return sorted(own + self._forged[hour])


@cache
def _query(settings: RadioSettings) -> str:
    return urlencode(settings.model_dump(exclude_defaults=True, warnings=False))


def post_hour(story: Story, hour: int, port: int, midnight_s: float) -> list[float]:
    """Post each reception as a live sensor does: cut out, with its address and counter. Return the waits."""
    link, waits_s = http.client.HTTPConnection("127.0.0.1", port), []
    for uplink in story.uplinks(hour):
        for time_s, settings, body in story.town.hear(uplink):
            read = f"claimed_addresses={story.town.address(uplink.meter)}&frame_counters={uplink.counter}"
            cut = f"packet_samples={len(body) // 2}&captured_at={quote(write_time(midnight_s + time_s))}"
            path = f"/scan?{_query(settings)}&{read}&{cut}"
            started = time.perf_counter()
            link.request("POST", path, body, RAW | {"authorization": f"Bearer {ADMIN_KEY}"})
            reply = link.getresponse()
            if (text := reply.read()) and reply.status != 200:
                raise SystemExit(f"/scan answered {reply.status}: {text.decode()}")
            waits_s.append(time.perf_counter() - started)
    link.close()
    return waits_s
