"""Erased samples leave SQLite's files, and no backup or restore leaves a copy behind."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Engine, event, select

from rffi_service.admin import backup, scratch
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.database import devices, engine, sqlite, tables
from rffi_service.database.engine import Database, DatabaseUnavailable
from tests.service.harness import eventually, recording

FORMAT_1_BACKUP = Path(__file__).parents[1] / "formats" / "1" / "backup.zip"
# Runs the command, and sends itself a signal on reaching a function.
TERMINATED = """
import importlib, os, sys
from rffi.main import main
module, function, number = sys.argv[1:4]
setattr(importlib.import_module(module), function, lambda *_, **__: os.kill(os.getpid(), int(number)))
del sys.argv[1:4]
main()
"""


def pieces(config, device_id):
    """Some bytes from each of a device's bursts."""
    query = select(tables.bursts.c.samples).join(tables.enrolments).filter_by(device_id=device_id)
    with closing(Database.of(config)) as database, database.read() as connection:
        return [samples[at : at + 48] for samples in connection.scalars(query) for at in (64, len(samples) // 2)]


def files_with(wanted, folder):
    """Another process reads them, since closing a file here would drop SQLite's locks on it."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    read = {path.name: subprocess.run(["cat", path], capture_output=True).stdout for path in paths}
    return [name for name, data in read.items() if any(piece in data for piece in wanted)]


@pytest.fixture
def service(serve):
    api = serve()
    for device in (0, 1):
        api.enrol(device).raise_for_status()
    api.erased = pieces(api.config, "radio-0")
    assert files_with(api.erased, api.config.data_dir)
    return api


def test_a_delete_during_a_backup_holds_nothing_up_and_is_completed_after_it(service, tmp_path, monkeypatch):
    reading, release = threading.Event(), threading.Event()
    read_active = backup.read_active
    monkeypatch.setattr(backup, "read_active", lambda source: (reading.set(), release.wait(), read_active(source))[-1])
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(backup.back_up, service.config, tmp_path / "backup.zip")
        try:
            assert reading.wait(30)
            # Were the delete to wait for the backup, it would now be for longer than the client does.
            monkeypatch.setattr(engine, "LOCK_TIMEOUT_S", 1000)
            assert service.delete("/devices/radio-0").status_code == 204
            assert service.patch("/devices/radio-1", json={"revoked": True}).status_code == 200
            assert files_with(service.erased, service.config.data_dir)
        finally:
            release.set()
        saving.result()
    eventually(lambda: not files_with(service.erased, service.config.data_dir))


def test_the_service_completes_an_erasure_that_another_process_left(service):
    with closing(sqlite3.connect(service.config.sqlite_path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM state")
        with admin.opened(service.config) as (database, _), database.write() as connection:
            devices.delete_device(connection, admin.COMMAND_LINE, "radio-0")
        assert files_with(service.erased, service.config.data_dir)
    eventually(lambda: not files_with(service.erased, service.config.data_dir))


def test_a_delete_erases_what_the_device_sent_while_it_was_a_stranger(serve):
    api = serve()
    api.send_samples("/scan", recording("wifi", 0, 0, 24)).raise_for_status()
    assert api.get("/strangers").json()["strangers"]
    api.enrol(0).raise_for_status()
    erased = pieces(api.config, "radio-0")
    api.delete("/devices/radio-0").raise_for_status()
    eventually(lambda: not files_with(erased, api.config.data_dir))


def test_a_restore_erases_the_devices_that_it_discards(service):
    backup.restore(service.config, FORMAT_1_BACKUP, replace=True)
    assert files_with(service.erased, service.config.data_dir) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    ("command", "stop_in"),
    [
        ("backup", "rffi_service.admin.backup read_active"),
        ("backup", "os fsync"),
        ("restore", "rffi_service.admin.data_folder opened"),
    ],
)
def test_a_terminated_command_leaves_no_samples(tmp_path, command, stop_in, number):
    source, work = Config(data_dir=tmp_path / "data"), tmp_path / "work"
    backup.restore(source, FORMAT_1_BACKUP)
    file, folder = (work / "backup.zip", source.data_dir) if command == "backup" else (FORMAT_1_BACKUP, work)
    arguments = [*stop_in.split(), str(number.value), command, file, "--data-dir", folder]
    status = subprocess.run([sys.executable, "-c", TERMINATED, *arguments]).returncode
    assert status == (-number if number == signal.SIGKILL else 128 + number)
    left = [path for path in work.rglob("*") if path.is_file()]
    assert [path for path in left if number == signal.SIGTERM or "models" not in path.parts] == []


def test_without_nameless_files_a_backup_is_still_whole_or_absent(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with pytest.raises(SystemExit), scratch.whole_file(tmp_path / "first.zip"):
        sys.exit()
    with scratch.whole_file(tmp_path / "second.zip") as file:
        file.write(b"whole")
    [path] = tmp_path.iterdir()
    assert (path.name, path.read_bytes(), path.stat().st_mode & 0o777) == ("second.zip", b"whole", 0o600)


def test_writes_and_checkpoints_exclude_each_other(tmp_path, monkeypatch):
    path = tmp_path / "rffi.db"
    with closing(Database.sqlite(path)) as database:
        database.migrate()
        with database.write():
            assert not database.scrub(0)
        monkeypatch.setattr(engine, "LOCK_TIMEOUT_S", 0)
        with sqlite.write_lock(path, 0):
            assert not database.scrub(0)
            with pytest.raises(DatabaseUnavailable, match="locked"), database.write():
                pass
        assert database.scrub(0)
        assert path.with_name("rffi.db-wal").stat().st_size == 0


def test_no_statement_needs_returning_which_sqlite_3_34_lacks(serve, tmp_path):
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        api = serve()
        api.enrol(0).raise_for_status()
        api.identify(0)
        api.get("/events")
        backup.back_up(api.config, tmp_path / "backup.zip")
        backup.restore(api.config, tmp_path / "backup.zip", replace=True)
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    # Alembic adds the clause itself where SQLAlchemy finds that SQLite has it.
    assert {text.split()[2] for text in statements if "RETURNING" in text} <= {"alembic_version"} and statements
