"""Promote and roll back, on two loaded workers that also enrol: no request fails and no verdict changes."""

import time

from benchmarks.reliability.load import ENROLLED, enrol_fleet, load, report, running_service
from tests.service.harness import eventually
from tests.service.mirrored import publish_mirrored


def main(rounds=5):
    with running_service("--workers", "2") as service:
        api = service.api
        eventually(lambda: service.log.read_text().count("startup complete") == 2, 180)
        enrol_fleet(api)
        name = publish_mirrored(service.data_dir, "wifi")
        with load(api, connections=32) as counts:
            for number in range(rounds):
                for path, request in (("promote", {"name": name}), ("rollback", {"protocol": "wifi"})):
                    api.post(f"/models/{path}", json=request).raise_for_status()
                    api.enrol(ENROLLED + number, "lora", force=True).raise_for_status()
                    time.sleep(2)
        loads = service.log.read_text().count(f"loaded {name} ")
    report(
        counts | {"switches": 2 * rounds},
        both_workers_switched=loads == 2 * rounds,
        none_failed=counts["answered"] and not counts["failed"] and not counts["refused"],
        none_wrong=not counts["wrong"],
    )


if __name__ == "__main__":
    main()
