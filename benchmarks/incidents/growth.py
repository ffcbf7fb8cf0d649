"""The service's processor time for an hour of a fleet's traffic, beside that for a fleet a tenth the size.

The two take turns, so that a slow spell of the machine falls on both.
"""

import argparse
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from benchmarks.incidents.replay import Story, post_hour
from benchmarks.incidents.town import DAY_S
from benchmarks.streams import processor_seconds
from rffi.output import print_table
from tests.service.harness import ServiceProcess

LEARNING_HOURS, WATCHED_HOURS, SEED = 16, 4, 7101
MIDNIGHT_S = (time.time() // DAY_S - 60) * DAY_S


def spent_on(service: ServiceProcess, story: Story, hour: int) -> float:
    before_s = processor_seconds(service.process.pid)
    post_hour(story, hour, service.port, MIDNIGHT_S)
    if hour == LEARNING_HOURS - 1:
        service.api.post("/learning/finish").raise_for_status()
    service.api.get("/incidents").raise_for_status()
    return processor_seconds(service.process.pid) - before_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meters", type=int, default=300, help="of the larger fleet; 60 or more")
    fleets = (largest := parser.parse_args().meters) // 10, largest
    with ExitStack() as stack:
        towns = []
        for meters in fleets:
            service, story = (
                stack.enter_context(ServiceProcess(stack.enter_context(TemporaryDirectory()))),
                Story(meters, 14, SEED),
            )
            listed = [{"addresses": [story.town.address(meter)]} for meter in range(meters)]
            service.api.post("/learning", json={"days": 1, "devices": listed}).raise_for_status()
            towns.append((service, story))
        hours = [[spent_on(*town, hour) for town in towns] for hour in range(LEARNING_HOURS + WATCHED_HOURS)]
    rows = []
    for stage, some in (("learning", hours[:LEARNING_HOURS]), ("watching", hours[LEARNING_HOURS:])):
        small_s, large_s = map(sum, zip(*some, strict=True))
        rows.append((stage, f"{small_s:.1f}", f"{large_s:.1f}", f"{large_s / small_s:.1f}"))
    print_table(("processor seconds", *(f"{meters} meters" for meters in fleets), "ratio"), rows)


if __name__ == "__main__":
    main()
