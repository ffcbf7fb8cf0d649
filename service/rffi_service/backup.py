"""Backups: one zip file with the database as SQLite, whatever it came from, and the model store."""

import os
import uuid
import zipfile
import zlib
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from sqlalchemy import Connection, delete, insert, select, update

from rffi_service import admin
from rffi_service.config import Config
from rffi_service.database import tables
from rffi_service.database.engine import Database
from rffi_service.database.events import record_change
from rffi_service.database.models import read_active
from rffi_service.promotion import adopt
from rffi_store.bundle import BundleError
from rffi_store.store import ModelStore

FORMAT = 1
HEADER, DATABASE, MODELS = "backup.json", "rffi.db", "models"
# A burst can take megabytes, and a row of verdicts a hundred kilobytes.
ROWS_AT_ONCE = 64


def back_up(config: Config, target: Path) -> None:
    """Copy one moment of the database while the service goes on. The file appears whole or not at all."""
    if target.exists():
        raise ValueError(f"{target} exists; a backup never overwrites a file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with admin.opened(config, create=False) as (database, store), TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        with closing(Database.sqlite(folder / DATABASE)) as copy:
            copy.migrate()
            with database.read() as source, copy.write() as destination:
                _replace_rows(source, destination)
                for active in read_active(source).values():
                    active.open(store)
        staged = folder / "backup.zip"
        staged.touch(0o600)
        with staged.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                archive.writestr(HEADER, orjson.dumps({"format": FORMAT, "created": datetime.now(UTC)}))
                archive.write(folder / DATABASE, DATABASE)
                for name in store.names():
                    for path in sorted((store.folder / name).iterdir()):
                        archive.write(path, f"{MODELS}/{name}/{path.name}")
            file.flush()
            os.fsync(file.fileno())
        staged.replace(target)


def restore(config: Config, source: Path, *, replace: bool = False) -> None:
    """Replace the database's contents in one transaction. A service running on it follows."""
    config.data_dir.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=config.data_dir) as scratch:
        folder = Path(scratch)
        _unpack(source, folder)
        with closing(Database.sqlite(folder / DATABASE)) as saved, admin.opened(config) as (database, store):
            saved.migrate()
            with saved.read() as origin, database.write() as destination:
                if not replace and destination.scalar(select(tables.devices.c.device_id).limit(1)):
                    raise ValueError("the database already holds devices; pass --replace to discard them")
                revoked = destination.execute(select(tables.keys).where(tables.keys.c.revoked.is_not(None))).all()
                _replace_rows(origin, destination)
                _adopt_models(destination, ModelStore(folder / MODELS), store)
                for key in revoked:
                    # Kept even if the backup never knew it: admin.key may still hold it, or a later restore.
                    destination.execute(delete(tables.keys).where(tables.keys.c.digest == key.digest))
                    destination.execute(insert(tables.keys), key._asdict())
                destination.execute(update(tables.state).values(lineage=uuid.uuid4().hex))
                record_change(destination, admin.COMMAND_LINE, "backup_restored", file=source.name)
    if (config.data_dir / "admin.key").exists():
        admin.prepare(config)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            found = orjson.loads(archive.read(HEADER))["format"]
            if found != FORMAT:
                raise ValueError(f"{source} has format {found}, from a later release: upgrade rffi")
            archive.getinfo(DATABASE)
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, orjson.JSONDecodeError) as error:
        raise ValueError(f"{source} is not a whole rffi backup: {error}") from None


def _replace_rows(source: Connection, destination: Connection) -> None:
    for table in reversed(tables.metadata.sorted_tables):
        destination.execute(delete(table))
    for table in tables.metadata.sorted_tables:
        with source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)) as result:
            for rows in result.mappings().partitions():
                destination.execute(insert(table), [dict(row) for row in rows])


def _adopt_models(connection: Connection, saved: ModelStore, store: ModelStore) -> None:
    """Bundles never change, so one whose number the store has given to another gets a new number."""
    names = {}
    for name in saved.names():
        with suppress(BundleError):
            names[name] = adopt(store, saved.open(name)).name
    for protocol, active in read_active(connection).items():
        active.open(saved)
        renamed = {"name": names[active.name], "earlier": [names[name] for name in active.earlier if name in names]}
        connection.execute(update(tables.active_models).filter_by(protocol=protocol).values(renamed))
