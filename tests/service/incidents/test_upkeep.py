"""What the watch keeps, erases and waits for."""

import asyncio
import threading
from contextlib import closing
from unittest.mock import Mock

import pytest
from sqlalchemy import func, insert, select

from rffi_service.admin.backup import back_up, restore
from rffi_service.config import Config
from rffi_service.database.engine import Database
from rffi_service.database.watch_tables import heard, outbox
from rffi_service.incidents import listening, silence, watch
from rffi_service.incidents.intake import Appearance
from tests.service.incidents.street import (
    METERS,
    TOWN,
    WATCHED_FROM,
    incidents,
    inventory,
    name,
    routine,
    send,
    spoofed,
)

VICTIM, OTHER = METERS[:2]


def stored(api, what, *conditions):
    with closing(Database.of(api.config)) as database, database.read() as connection:
        return connection.scalar(select(what).select_from(heard).where(*conditions))


def test_only_a_dev_addr_moves_and_taking_it_away_resolves_nothing(street):
    mac, eui = "02:00:00:00:00:01", "70b3d57ed0000001"
    send(street, spoofed(VICTIM, WATCHED_FROM, 5, gap_s=60))
    for address, to in ((mac, None), (eui, None), (mac, eui), (TOWN.address(VICTIM), mac)):
        assert street.post("/addresses/move", json={"address": address, "to": to}).status_code == 422
    moved = street.post("/addresses/move", json={"address": TOWN.address(VICTIM), "to": None})
    assert (moved.json()["taken_from"], [one["state"] for one in incidents(street)]) == (name(VICTIM), ["open"])


def test_deleting_a_device_erases_what_it_sent_under_another_address(street):
    send(street, spoofed(VICTIM, WATCHED_FROM, 5, gap_s=60, radio=OTHER))
    assert incidents(street) and stored(street, func.count(), heard.c.incident_id.is_not(None))
    street.delete(f"/devices/{name(OTHER)}").raise_for_status()
    assert stored(street, func.count()) == 0
    send(street, spoofed(VICTIM, WATCHED_FROM + 1, 3, gap_s=60))
    assert [one["bursts"] for one in incidents(street)] == [8]


def test_silence_is_still_noticed_once_a_receiver_is_renamed(street):
    with closing(Database.of(street.config)) as database, database.write() as connection:
        for table in (silence.device_presence, silence.receiver_presence):
            connection.execute(table.delete())
        for hour in range(60):
            meters = METERS[:3] if hour < 40 else METERS[1:3]
            receiver = "old" if hour < 20 else "new"
            seen = [Appearance(receiver, name(one), hour * 3600 + METERS.index(one) * 600, 15) for one in meters]
            silence.note_appearances(connection, seen)
        assert ("device_silent", name(VICTIM), "new") in [one[:3] for one in silence.find_silences(connection, 0)]


def test_a_period_holds_bounded_bytes_and_no_restore_revives_it(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(listening, "MOST_BYTES", 30_000)
    api = serve()
    api.post("/learning", json=inventory()).raise_for_status()
    send(api, routine(0, 8, [VICTIM]))
    assert api.get("/learning").json()["heard"] == 1
    assert 0 < stored(api, func.sum(func.length(heard.c.samples))) <= 30_000
    back_up(api.config, tmp_path / "open.zip")
    restore(api.config, tmp_path / "open.zip")
    assert api.get("/learning").json()["state"] == "listening"
    api.delete("/learning").raise_for_status()
    restore(api.config, tmp_path / "open.zip")
    assert (api.get("/learning").json()["state"], stored(api, func.count())) == ("cancelled", 0)
    restore(Config(data_dir=tmp_path / "empty"), tmp_path / "open.zip")
    elsewhere = serve("empty")
    assert (elsewhere.get("/learning").json()["state"], stored(elsewhere, func.count())) == ("cancelled", 0)


@pytest.fixture
def lone_watch(tmp_path):
    with closing(Database.sqlite(tmp_path / "rffi.db")) as database:
        database.migrate()
        yield watch.Watch(Config(data_dir=tmp_path), database, Mock(), Mock())


def test_a_batch_that_the_database_refuses_is_dropped(lone_watch, monkeypatch):
    monkeypatch.setattr(lone_watch, "_absorb", lambda connection, _: connection.execute(insert(outbox), {"change": 1}))
    lone_watch.intake.heard.append(Mock(preamble=None))
    asyncio.run(lone_watch.flush())
    assert not lone_watch.intake.heard


def test_an_upload_waits_for_no_watch_that_is_stuck_or_failing(lone_watch, monkeypatch):
    released, tries = threading.Event(), []

    def locked():
        tries.append(released.wait(30))
        raise OSError("locked")

    async def upload():
        await lone_watch.keep_up()
        assert not tries
        released.set()
        await lone_watch.flush()
        await lone_watch.keep_up()
        assert len(tries) == 2

    monkeypatch.setattr(watch, "LONGEST_HOLD_S", 0.05)
    monkeypatch.setattr(lone_watch, "_work", locked)
    lone_watch.intake.waiting_bytes = watch.MOST_WAITING_BYTES
    asyncio.run(upload())
