"""Two replicas on PostgreSQL: how soon a change reaches the other, and what a database crash does."""

import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.reliability.load import report, running_service
from tests.service.harness import Api, Postgres, ServiceProcess, eventually, probe


def seconds_until(condition):
    started = time.monotonic()
    eventually(condition)
    return round(time.monotonic() - started, 2)


def delays(first, second):
    """Yield the time that an enrolment, a revocation and a revoked key each take to reach the second replica."""
    made = first.post("/keys", json={"name": "sensor", "scopes": ["identify"]}).json()
    first.enrol(0).raise_for_status()
    yield seconds_until(lambda: second.identify(0)["decision"] == "accept")
    time.sleep(random.random() / 4)
    first.patch("/devices/radio-0", json={"revoked": True})
    yield seconds_until(lambda: second.identify(0)["reason"] == "revoked")
    first.delete("/devices/radio-0")
    with Api(second.port, made["key"]) as sensor:
        sensor.identify(0)
        first.delete(f"/keys/{made['key_id']}")
        yield seconds_until(lambda: sensor.post("/identify").status_code == 401)


def main():
    with Postgres() as postgres, TemporaryDirectory() as folder:
        url = postgres.new_database()
        with running_service(RFFI_DATABASE_URL=url) as first:
            Path(folder, "models").symlink_to(first.data_dir / "models")
            with ServiceProcess(folder, RFFI_DATABASE_URL=url) as second:
                api = second.api
                slowest = max(delay for _ in range(10) for delay in delays(first.api, api))
                api.enrol(0).raise_for_status()
                postgres.stop()
                closed = seconds_until(lambda: api.send_samples("/identify", probe("wifi", 0)).status_code == 503)
                during = [api.enrol(1).status_code, api.status("/readyz"), api.status("/healthz")]
                postgres.start()
                recovered = seconds_until(lambda: api.status("/readyz") == 200)
                after = [api.identify(0)["decision"], api.enrol(1).status_code]
    report(
        {"slowest_change_s": slowest, "refusing_after_s": closed, "ready_again_after_s": recovered},
        within_a_second=slowest <= 1 and closed <= 1.1,
        failed_closed=during == [503, 503, 200],
        recovered=after == ["accept", 200],
    )


if __name__ == "__main__":
    main()
