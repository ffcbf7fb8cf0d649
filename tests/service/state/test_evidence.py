"""Refused claims and sightings of revoked devices outlast routine traffic, and floods of their own kind."""

import asyncio
import shutil
import time
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from rffi_inference.pipeline import Answer
from rffi_radio.settings import RadioSettings
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.database import events, tables
from rffi_service.database.engine import Database
from rffi_service.database.event_search import EventFilter, find_events
from rffi_service.state import event_log as event_log
from rffi_service.state.worker import Worker
from tests.service.harness import eventually, probe

DAY_S = 86400


def verdict(device_id, reason=None, score=-20.0, **changes):
    return {
        "decision": "reject" if reason else "accept",
        "device_id": None if reason else device_id,
        "confidence": 0.5,
        "reason": reason,
        "candidates": [{"device_id": device_id, "score": score}],
        "bursts": [],
        "model": "wifi/1",
    } | changes


def logged(device_id, reason=None, score=-20.0, days_ago=0):
    when = time.time() - days_ago * DAY_S
    event = {"time": when, "kind": "verdict", "actor": "sensor", "request_id": None, "device_id": device_id}
    line = orjson.dumps(event | {"details": {}, "verdict": verdict(device_id, reason, score)}).decode()
    return events.LoggedVerdict(when, line)


def routine(count):
    return [logged("busy")] * count


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def log(database_url, tmp_path):
    """A database in which `door`, `meter` and `busy` were once enrolled."""
    with admin.opened(Config(data_dir=tmp_path, database_url=database_url)) as (database, _):
        with database.write() as connection:
            for device_id in ("door", "meter", "busy"):
                events.record_change(connection, admin.COMMAND_LINE, "device_enrolled", device_id)
        yield database


def write(database, verdicts, keep=1, days=30, evidence=6):
    """Log the verdicts and a row of routine ones, prune, and return the first one's id."""
    with database.write() as connection:
        first = events.advance(connection).last_event + 1
        events.append_verdicts(connection, verdicts)
        events.append_verdicts(connection, routine(1))
        events.prune_verdicts(connection, keep, days, evidence)
    return first


def ids(database, **wanted):
    with database.read() as connection:
        return [event.id for event in find_events(connection, EventFilter(**{"after": 0, "limit": 1000} | wanted))]


def test_the_service_keeps_evidence_after_routine_verdicts_have_gone(serve, database_url, monkeypatch):
    monkeypatch.setattr(event_log, "PRUNE_S", 0)
    api = serve(database_url=database_url, keep_verdicts=3)
    api.enrol(0).raise_for_status()
    api.enrol(1).raise_for_status()
    api.patch("/devices/radio-1", json={"revoked": True}).raise_for_status()
    api.identify(7)
    api.send_samples("/verify", probe("wifi", 7), device_id="radio-0")
    api.identify(1)

    def listed(**query):
        return api.get("/events", params=query).json()["events"]

    before = listed(decision="reject")
    assert [event["verdict"]["reason"] for event in before] == ["revoked", "claim_mismatch", "unknown_transmitter"]
    for _ in range(5):
        api.identify(0)
    eventually(lambda: not listed(reason="unknown_transmitter"))
    assert listed(decision="reject") == before[:2]


def test_every_filter_finds_kept_evidence_under_its_own_id(log):
    first = write(log, [*routine(300), logged("door", "claim_mismatch"), *routine(9), logged("meter", "revoked")])
    refused, revoked, last = first + 300, first + 310, first + 311
    assert ids(log, kind="verdict") == [refused, revoked, last]
    assert ids(log) == [*range(1, first), refused, revoked, last]
    assert ids(log, kind="audit") == list(range(1, first))
    assert ids(log, decision="reject", since="2020-01-01T00:00:00Z", until="2200-01-01T00:00:00Z") == [refused, revoked]
    assert ids(log, reason="claim_mismatch") == ids(log, device_id="door", kind="verdict") == [refused]
    assert ids(log, after=refused, limit=1) == ids(log, after=None, before=last, limit=1) == [revoked]


def test_a_flood_keeps_its_start_and_end_and_displaces_nothing_else(log):
    quiet = [logged("meter", "claim_mismatch"), logged("door", "revoked")]
    flood = [logged("door", "claim_mismatch")] * 400
    first = write(log, [*flood, *quiet, *flood])
    last = write(log, flood) + 399
    assert ids(log, decision="reject") == [
        first,
        first + 1,
        first + 2,
        first + 400,
        first + 401,
        last - 2,
        last - 1,
        last,
    ]


def test_a_devices_own_narrow_misses_do_not_displace_an_impostor(log):
    misses = [logged("door", "claim_mismatch", score=0.5)] * 50
    impostor = write(log, [*misses, logged("door", "claim_mismatch"), *misses]) + 50
    assert impostor in ids(log, device_id="door")


def test_a_claim_made_by_two_radios_at_once_is_evidence(log):
    write(log, [logged("door", "mixed_transmitters"), logged(None, "mixed_transmitters"), *routine(600)])
    assert ids(log, reason="mixed_transmitters") == ids(log, reason="mixed_transmitters", device_id="door") != []


def test_made_up_ids_share_one_bound(log):
    made_up = [logged(f"ghost-{number}", "claim_mismatch") for number in range(700)]
    real = write(log, [*made_up, logged("door", "claim_mismatch"), *made_up]) + 700
    assert len(ids(log, decision="reject")) == 6 + 1
    assert ids(log, device_id="door", kind="verdict") == [real]
    assert ids(log, device_id="ghost-0") == [real - 700]


def test_evidence_past_its_bound_stays_as_long_as_any_verdict(log):
    write(log, [logged("door", "claim_mismatch")] * 300, keep=1000)
    assert len(ids(log, decision="reject")) == 300


def test_evidence_expires_with_its_days(log):
    first = write(log, [logged("door", "revoked", days_ago=days) for days in (31, 29, 1)])
    assert ids(log, reason="revoked") == [first + 1, first + 2]
    write(log, [], days=2)
    assert ids(log, reason="revoked") == [first + 2]


def test_evidence_in_a_format_1_database_is_kept(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "formats" / "1" / "rffi.db", tmp_path)
    with closing(Database.sqlite(Path(path))) as database:
        with database.write() as connection:  # as that release wrote them
            lines = [one.line for one in (*routine(5), logged("stolen", "revoked"), *routine(5))]
            last = events.advance(connection, event_count=len(lines)).last_event
            row = {"event_id": last, "kind": "verdict", "first_time": time.time(), "last_time": time.time()}
            connection.execute(tables.events.insert(), row | {"lines": "\n".join(lines)})
        before = ids(database, reason="revoked")
        database.migrate()
        write(database, [])
        assert ids(database, kind="verdict")[:-1] == before != []


@pytest.fixture
def idle_worker(api):
    """A second worker on the service's database, whose event log writes only when told to."""
    for device in (0, 1):
        api.enrol(device).raise_for_status()
    worker = Worker(api.config)
    with closing(worker.database):
        yield worker


def note(worker, verdicts, claim=None):
    origin = event_log.Origin("/scan", "sensor", "request", RadioSettings.parse(probe("wifi", 0)[1]), claim)
    worker.event_log.note(origin, [Answer(one, None, 0.0) for one in verdicts])


def test_evidence_finds_room_in_a_full_queue(idle_worker, monkeypatch):
    monkeypatch.setattr(event_log, "MAX_WAITING", 10)
    note(idle_worker, [verdict("radio-0")] * 20)
    note(idle_worker, [verdict("radio-0", "claim_mismatch")] * 300, claim="radio-0")
    for number in range(300):
        note(idle_worker, [verdict("radio-0", "claim_mismatch")], claim=f"ghost-{number}")
    note(idle_worker, [verdict("radio-1", "claim_mismatch")], claim="radio-1")
    note(idle_worker, [verdict("radio-0", "revoked")])
    asyncio.run(idle_worker.event_log.flush())
    kept = ids(idle_worker.database, kind="verdict")
    assert len(kept) == 10 + 2 * event_log.MAX_WAITING_EVIDENCE + 2
    assert ids(idle_worker.database, kind="verdict", device_id="radio-1") == [kept[-2]]
    assert ids(idle_worker.database, reason="revoked") == [kept[-1]]


def test_the_score_and_name_recorded_are_the_judged_devices(api, idle_worker):
    candidates = [{"device_id": "radio-0", "score": 9.0}, {"device_id": "radio-1", "score": 8.5}]
    note(idle_worker, [verdict("radio-1", candidates=candidates)], claim="radio-1")
    revoked = verdict(None, "revoked", candidates=candidates)
    note(idle_worker, [revoked], claim="radio-1")
    note(idle_worker, [revoked | {"claimed_address": "02:00:00:00:00:01", "claimed_device": "radio-1"}, revoked])
    asyncio.run(idle_worker.event_log.flush())
    assert api.get("/devices/radio-1").json()["last_score"] == 8.5
    sightings = api.get("/events", params={"reason": "revoked", "after": 0}).json()["events"]
    assert [event["device_id"] for event in sightings] == ["radio-1", "radio-1", "radio-0"]
