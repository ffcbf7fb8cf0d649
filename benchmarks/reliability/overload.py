"""Offer three times the saturating load: the excess is refused, memory stays flat, and health checks answer."""

import sys
import time

from benchmarks.reliability.load import enrol_fleet, load, memory_mb, report, running_service


def main(packets=16, connections=4000, seconds=40):
    with running_service() as service:
        api = service.api
        enrol_fleet(api)
        with load(api, 64, packets) as saturated:
            time.sleep(10)
        memory, waits, statuses = [], [], set()
        api.headers["connection"] = "close"  # as an orchestrator's probes do
        with load(api, connections, packets) as counts:
            end = time.monotonic() + seconds
            while (started := time.monotonic()) < end:
                statuses |= {api.status("/healthz"), api.status("/readyz")}
                waits.append((time.monotonic() - started) / 2)
                memory.append(memory_mb(service))
                time.sleep(0.5)
    capacity = saturated["answered"] / saturated["seconds"]
    offered = (counts["answered"] + counts["refused"]) / counts["seconds"] / capacity
    halves = [max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])]
    report(
        {
            "saturating_per_s": round(capacity),
            "offered_ratio": round(offered, 2),
            "answered_ratio": round(counts["answered"] / counts["seconds"] / capacity, 2),
            "failed": counts["failed"],
            "wrong": counts["wrong"],
            "peak_mb_by_half": halves,
            "slowest_health_check_s": round(max(waits), 2),
        },
        three_times=offered >= 3,
        only_refusals=not counts["failed"] and not counts["wrong"],
        memory_flat=halves[1] <= 1.05 * halves[0],
        healthy=statuses == {200},
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
