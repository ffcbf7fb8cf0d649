"""Replay days of hourly meters through the real service, and count the incidents that should and should not be there.

The webhook's endpoint hangs for the first half of the watched days, and the service is killed once in that time.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.incidents.replay import LEARNING_DAYS, SPOOFERS, SWAPPED, Story, post_hour
from benchmarks.incidents.town import DAY_S, HOUR_S
from benchmarks.streams import processor_seconds
from rffi.output import note, print_table
from tests.service.harness import Api, ServiceProcess, eventually
from tests.service.incidents.endpoint import SECRET, Endpoint

OTHER_RADIO = ("spoofing", "radio_changed")
TRIAGE_S = 2 * HOUR_S  # an operator resolves an attack this long after its last frame
MIDNIGHT_S = (time.time() // DAY_S - 60) * DAY_S

Incident = dict[str, Any]
Row = tuple[str, object]


def all_incidents(api: Api) -> list[Incident]:
    found = api.get("/incidents", params={"limit": 1000}).raise_for_status().json()["incidents"]
    return [one | {"opened_s": datetime.fromisoformat(one["opened_at"]).timestamp() - MIDNIGHT_S} for one in found]


def triage(api: Api, story: Story, hour: int) -> None:
    for attack in story.attacks:
        if (attack.frames[-1].time_s + TRIAGE_S) // HOUR_S == hour:
            query = {"device_id": f"meter-{attack.meter}", "state": "unresolved"}
            for one in api.get("/incidents", params=query).json()["incidents"]:
                api.patch(f"/incidents/{one['id']}", json={"resolution": "attack"}).raise_for_status()


def replay(story: Story, service: ServiceProcess, endpoint: Endpoint, folder: Path) -> Iterator[Row]:
    api, halfway = service.api, (LEARNING_DAYS + story.days) // 2
    listed = [{"device_id": f"meter-{n}", "addresses": [story.town.address(n)]} for n in range(story.meters)]
    api.post("/learning", json={"days": LEARNING_DAYS, "devices": listed}).raise_for_status()
    endpoint.answering.clear()
    protected, days = set(), []
    for day in range(story.days):
        waits_s, before_s = [], processor_seconds(service.process.pid)
        for hour in range(24 * day, 24 * day + 24):
            waits_s += post_hour(story, hour, service.port, MIDNIGHT_S)
            triage(api, story, hour)
            if hour == 24 * LEARNING_DAYS:
                eventually(lambda: api.get("/learning").json()["state"] == "finished", 600)
                yield "learned", dict(Counter(one["state"] for one in api.get("/learning").json()["devices"]))
                protected = {one["device_id"] for one in api.get("/survey").json()["devices"] if one["protected"]}
                yield "protected", f"{len(protected)} of {story.meters}"
        found, spent_s = all_incidents(api), processor_seconds(service.process.pid) - before_s
        resident_kb = int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0])
        sizes_mb = resident_kb >> 10, (folder / "rffi.db").stat().st_size >> 20
        days.append((day + 1, len(waits_s), f"{spent_s:.1f}", f"{1e3 * median(waits_s):.2f}", *sizes_mb, len(found)))
        note(str(days[-1]))
        if day == LEARNING_DAYS + 1:
            service.process.kill()
            service.process.wait()
            after = all_incidents(service.start().api)
            lost = sum(one not in after for one in found)
            yield "incidents lost or changed by kill -9", f"{lost} of {len(found)}"
        if day == halfway:
            endpoint.answering.set()
    print_table(("day", "requests", "processor s", "median ms", "memory MB", "database MB", "incidents"), days)
    found = all_incidents(api)
    yield from judge(story, found, protected)
    yield "false alarms a day that the survey expects", api.get("/survey").json()["false_alarms_per_day"]
    yield "bursts left out of the watch", int(api.metric("rffi_bursts_unwatched_total"))
    eventually(lambda: not api.metric("rffi_webhooks_waiting"), 600)
    told = {one["data"]["id"] for one in endpoint.taken.values() if one["type"] == "incident.opened"}
    yield f"incidents whose webhook came (dead until day {halfway + 1} ended)", f"{len(told)} of {len(found)}"


def judge(story: Story, found: list[Incident], protected: set[str]) -> Iterator[Row]:
    unexplained, excused_s, caught = {one["id"]: one for one in found}, 0.0, Counter()

    def explain(meter: int, first_s: float, last_s: float) -> list[Incident]:
        nonlocal excused_s
        excused_s += (last_s - first_s) * (f"meter-{meter}" in protected)
        own = [one for one in found if one["device_id"] == f"meter-{meter}" and one["kind"] in OTHER_RADIO]
        return [unexplained.pop(one["id"]) for one in own if first_s <= one["opened_s"] <= last_s]

    for meter, snr_db, frames in story.attacks:
        raised = explain(meter, frames[0].time_s, frames[-1].time_s + TRIAGE_S)
        if f"meter-{meter}" in protected:
            caught[snr_db, any(one["opened_s"] < frames[-1].time_s + 1 for one in raised)] += 1
            caught.update(one["kind"] for one in raised)
    for snr_db, count in SPOOFERS:
        total = caught[snr_db, True] + caught[snr_db, False]
        yield f"retuned spoofers caught within {count} frames at {snr_db} dB", f"{caught[snr_db, True]} of {total}"
    yield "what they were called", {kind: caught[kind] for kind in OTHER_RADIO}
    replaced = [explain(meter, since_s, story.days * DAY_S) for meter, since_s in story.replaced.items()]
    yield "each replaced meter raised", [[one["kind"] for one in raised] for raised in replaced]
    changes = [one for one in found if one["kind"] == "receiver_changed" and one["receivers"] == [SWAPPED]]
    swaps = [unexplained.pop(one["id"]) for one in changes if one["opened_s"] >= story.swap_s]
    yield (
        "the swapped SDR raised",
        [f"{one['detail']}, after {(one['opened_s'] - story.swap_s) / 60:.0f} min" for one in swaps],
    )
    rest = list(unexplained.values())
    yield "the cold morning raised", sum(0 <= one["opened_s"] - story.cold_day * DAY_S <= DAY_S / 2 for one in rest)
    false_alarms = sum(one["kind"] in OTHER_RADIO and one["device_id"] in protected for one in rest)
    device_days = len(protected) * (story.days - LEARNING_DAYS) - excused_s / DAY_S
    yield "false alarms on protected meters", f"{false_alarms} in {device_days:.0f} device-days"
    yield "all incidents with no cause", dict(Counter(one["kind"] for one in rest))
    for one in rest:
        note(f"no cause, day {one['opened_s'] / DAY_S + 1:.2f}: {one['summary']} ({one['evidence'] or one['detail']})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("meters", 300), ("days", 14), ("seed", 7100)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--data-dir", type=Path, help="a new folder, to look into afterwards")
    size = parser.parse_args()
    if size.meters < 15 or size.days < LEARNING_DAYS + 3:
        parser.error(f"it takes 15 meters and {LEARNING_DAYS + 3} days")
    with TemporaryDirectory() as scratch, Endpoint() as endpoint:
        folder = size.data_dir or Path(scratch)
        with ServiceProcess(folder, RFFI_WEBHOOK_URL=endpoint.url, RFFI_WEBHOOK_SECRET=SECRET) as service:
            rows = list(replay(Story(size.meters, size.days, size.seed), service, endpoint, folder))
    print_table(("simulated", ""), rows)


if __name__ == "__main__":
    main()
