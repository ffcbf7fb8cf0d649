"""Measure the speed targets of docs/performance.md, and print its tables. Needs Linux, two cores, wrk and mosec.

python -m benchmarks.speed [GROUP ...]
"""

import argparse
import os

os.environ |= {"OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}

from benchmarks.speed import growth, latency, others, rivals
from benchmarks.speed.load import CLIENT_CORE, SERVER_CORE
from benchmarks.speed.rig import Rig

TARGETS = rivals.empty, rivals.mosec, latency.tail, growth.capture, growth.gallery, growth.tenfold, growth.start
GROUPS = {group.__name__: group for group in (*TARGETS, latency.stages, others.inputs, others.calls)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=1, help="of load in each round")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}")
    if CLIENT_CORE == SERVER_CORE:
        parser.error("two cores are needed: one for the server, and one for its clients")
    os.sched_setaffinity(0, {CLIENT_CORE})
    with Rig(arguments.rounds, arguments.seconds) as rig:
        for name in arguments.groups or GROUPS:
            print(f"\n{name}\n\n| measure | target | result | detail |\n|---|---|---|---|")
            for row in GROUPS[name](rig):
                print("|", " | ".join(row.cells()), "|", flush=True)


if __name__ == "__main__":
    main()
