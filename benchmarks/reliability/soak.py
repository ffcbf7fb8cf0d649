"""A million requests leave memory flat, and the database no larger than its retention allows."""

import sys
import time

from benchmarks.reliability.load import enrol_fleet, load, memory_mb, report, running_service


def main(requests=1_000_000):
    memory, disk = [], []
    with running_service() as service:
        enrol_fleet(service.api)
        with load(service.api, connections=64) as counts:
            for tenth in range(1, 11):
                while service.api.metric("rffi_verdicts_total") < requests * tenth / 10:
                    time.sleep(1)
                memory.append(memory_mb(service))
                disk.append(sum(path.stat().st_size for path in service.data_dir.glob("rffi.db*")) >> 20)
        dropped = service.api.metric("rffi_verdicts_dropped_total")
    report(
        counts | {"memory_mb_by_tenth": memory, "database_mb_by_tenth": disk, "left_out_of_log": dropped},
        all_right=not (counts["failed"] or counts["refused"] or counts["wrong"]),
        memory_flat=max(memory[5:]) <= 1.05 * max(memory[:5]),
        database_flat=disk[-1] <= 1.2 * disk[4],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
