"""kill -9 during enrolment, again and again: no acknowledged enrolment is lost, and none is left in part."""

import itertools
import random
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from benchmarks.reliability.load import report, running_service
from tests.service.harness import Api, recording

PARTIAL = """
SELECT (SELECT count(*) FROM enrolments e WHERE
          bursts_used != (SELECT count(*) FROM bursts b WHERE b.enrolment_id = e.enrolment_id)
          OR NOT EXISTS (SELECT 1 FROM fingerprints f
                         WHERE f.enrolment_id = e.enrolment_id AND length(data) = 4 * width * bursts_used))
     + (SELECT count(*) FROM devices WHERE device_id NOT IN (SELECT device_id FROM enrolments))
     + abs((SELECT count(*) FROM enrolments) - (SELECT count(*) FROM events WHERE kind = 'device_enrolled'))
"""


def enrol_until_killed(port, numbers, acknowledged):
    with Api(port) as api:
        for number in numbers:
            try:
                reply = api.enrol(number % 8, device_id=f"radio-{number}", force=True)
            except httpx.TransportError:
                return
            acknowledged[f"radio-{number}"] = reply.raise_for_status().json()["bursts_used"]


def main(kills=100):
    chance, numbers, acknowledged, lost, partial = random.Random(0), itertools.count(), {}, set(), 0
    for device in range(8):
        recording("wifi", device, 0, 24)
    with running_service() as service, ThreadPoolExecutor(3) as pool:
        for _ in range(kills):
            clients = [pool.submit(enrol_until_killed, service.port, numbers, acknowledged) for _ in range(3)]
            time.sleep(chance.uniform(0.1, 0.4))
            service.process.kill()
            service.process.wait()
            for client in clients:
                client.result()
            service.start()
            listed = service.api.get("/devices", params={"limit": 10_000}).json()["devices"]
            stored = {device["device_id"]: device["bursts"] for device in listed}
            lost |= acknowledged.items() - stored.items()
            with closing(sqlite3.connect(service.data_dir / "rffi.db")) as database:
                partial = max(partial, database.execute(PARTIAL).fetchone()[0])
        with closing(sqlite3.connect(service.data_dir / "rffi.db")) as database:
            integrity = database.execute("PRAGMA integrity_check").fetchone()[0]
    figures = {"kills": kills, "acknowledged": len(acknowledged), "lost": len(lost), "partial": partial}
    figures["stored_whole_but_unacknowledged"] = len(stored.keys() - acknowledged.keys())
    report(figures, enrolled=acknowledged, none_lost=not lost, none_partial=not partial, intact=integrity == "ok")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
