"""Measure the speed targets of docs/performance.md, and print its tables. Needs Linux, two cores, wrk and mosec.

python -m benchmarks.speed [GROUP ...]
"""

import argparse
import os

os.environ |= {"OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}

from benchmarks.speed import growth, latency, library, others, rivals
from benchmarks.speed.load import CLIENT_CORE, SERVER_CORE
from benchmarks.speed.rig import Rig

TARGETS = rivals.empty, growth.capture, rivals.paper, growth.memory
MORE = rivals.mosec, latency.tail, latency.stages, growth.gallery, growth.tenfold, growth.start
GROUPS = {group.__name__: group for group in (*TARGETS, *MORE, others.inputs, others.calls, library.features)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default the first {len(TARGETS)}"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=1, help="of load in each round")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}")
    if CLIENT_CORE == SERVER_CORE:
        parser.error("two cores are needed: one for the server, and one for its clients")
    os.sched_setaffinity(0, {CLIENT_CORE})
    with Rig(arguments.rounds, arguments.seconds) as rig:
        for name in arguments.groups or list(GROUPS)[: len(TARGETS)]:
            print(f"\n{name}\n\n| measure | target | result | detail |\n|---|---|---|---|")
            for row in GROUPS[name](rig):
                print("|", " | ".join(row.cells()), "|", flush=True)


if __name__ == "__main__":
    main()
