"""A full disk gives 503s for changes, loses nothing, and needs no restart. Pass an empty, small file system."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.reliability.load import report
from tests.service.harness import ServiceProcess, probe


def main(disk):
    if shutil.disk_usage(disk).total > 1 << 28:
        sys.exit(f"{disk} will be filled: it must be a file system of its own, of 256 MB at most")
    with ServiceProcess(disk / "data") as service:
        api = service.api
        api.enrol(0).raise_for_status()
        with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        statuses = {device: api.enrol(device, "lora", force=True).status_code for device in range(1, 11)}
        verdicts = [api.send_samples("/identify", probe("wifi", 0)) for _ in range(200)]
        (disk / "filler").unlink()
        recovered = api.enrol(11).status_code
        stored = {device["device_id"] for device in api.get("/devices").json()["devices"]}
        logged = api.get("/events", params={"kind": "verdict", "limit": 1000}).json()["events"]
    refused = list(statuses.values()).count(503)
    accepted = sum(reply.is_success and reply.json()["decision"] == "accept" for reply in verdicts)
    report(
        {"enrolments": len(statuses), "refused_503": refused, "verdicts_given": accepted, "logged_later": len(logged)},
        refusals_are_503=refused and set(statuses.values()) <= {200, 503},
        recovered=recovered == 200,
        exactly_the_acknowledged=stored == {f"radio-{d}" for d in (0, 11, *statuses) if statuses.get(d, 200) == 200},
        verdicts_went_on=accepted == len(logged) == len(verdicts),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
