"""What the watch adds to the processor time of `/identify` and `/verify`, beside a service that has it cut out.

Needs Linux and wrk.
"""

import shutil
import sys
from contextlib import ExitStack

from benchmarks.speed.load import PINNED, interleaved, rates, ratio
from benchmarks.speed.rig import NAMES, Rig, probes, server_of
from rffi.output import print_table
from tests.service.harness import ServiceProcess

ROUNDS, SECONDS = 21, 1  # one round varies by more than the watch costs
# Takes the place of `python -m rffi`, whose arguments follow it.
UNWATCHED = """
import sys
from rffi.main import main
from rffi_service.incidents.watch import Watch
from rffi_service.state.worker import Worker
Watch._look = lambda self: False
Worker.record = lambda self, recogniser, origin, question, answers: self.event_log.note(origin, answers)
del sys.argv[1:4]
main()
"""


def main() -> None:
    rows = []
    with Rig(ROUNDS, SECONDS) as rig, ExitStack() as stack:
        watched = rig.service(*NAMES)
        folder = shutil.copytree(rig.data_dir, rig.folder / "unwatched")
        bare = stack.enter_context(ServiceProcess(folder, prefix=(*PINNED, sys.executable, "-c", UNWATCHED)))
        for protocol, name in NAMES.items():
            for path, query in (("/identify", {}), ("/verify", {"device_id": f"{protocol}-0"})):
                requests = probes(protocol)._replace(query={**probes(protocol).query, **query})
                loads = [rig.load(requests, server_of(service), path) for service in (watched, bare)]
                interleaved(1, *loads)  # past the bursts that are taken at once
                ours, theirs = interleaved(ROUNDS, *loads)
                rows.append((name, path, f"{ratio(ours, theirs, 'processor_us') - 1:+.1%}", rates(ours, theirs)))
    print_table(("protocol", "call", "processor time", "with the watch, and without"), rows)


if __name__ == "__main__":
    main()
