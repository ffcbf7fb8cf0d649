"""Connections, transactions and migration, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import orjson
from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from rffi_service.config import Config
from rffi_service.database.tables import FORMAT_VERSION

LOCK_TIMEOUT_S = 20
# Errors must not quote samples, and labels are stored unescaped so that they can be searched.
COMMON = {"hide_parameters": True, "json_serializer": lambda value: orjson.dumps(value).decode()}

# Readers see one moment throughout. Writers take turns, so revisions and event ids commit in order.
BEGIN_READ = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"}
BEGIN_WRITE = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_S}s';"
    " SET LOCAL idle_in_transaction_session_timeout = '60s'; SELECT pg_advisory_xact_lock(hashtext('rffi'))",
}


class DatabaseUnavailable(OSError):
    """The database is down, full or locked. The message is for the operator, not for clients."""


class Database:
    def __init__(self, url: URL) -> None:
        self._dialect = url.get_backend_name()
        if self._dialect == "sqlite":
            options = {"isolation_level": None, "timeout": LOCK_TIMEOUT_S}
            self._engine = create_engine(url, connect_args=options, max_overflow=-1, **COMMON)
            event.listen(self._engine, "connect", _configure_sqlite)
        else:
            options = {"connect_timeout": 3, "tcp_user_timeout": 5000}
            self._engine = create_engine(url, connect_args=options, pool_pre_ping=True, **COMMON)

    @classmethod
    def sqlite(cls, path: Path) -> "Database":
        if not path.exists():
            path.touch(0o600)
        return cls(URL.create("sqlite", database=str(path)))

    @classmethod
    def of(cls, config: Config) -> "Database":
        if not config.url:
            return cls.sqlite(config.sqlite_path)
        try:
            url = make_url(config.url)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
            raise ValueError("RFFI_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME, or be unset")
        try:
            return cls(url.set(drivername="postgresql+psycopg"))
        except ImportError:
            raise ValueError("no PostgreSQL driver: in rffi's source folder, run pip install '.[postgres]'") from None

    @contextmanager
    def _transaction(self, begin: dict[str, str]) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin[self._dialect])
                yield connection
        except (DBAPIError, PoolTimeout) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DatabaseUnavailable(f"database: {cause}") from error

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(BEGIN_READ)

    def write(self) -> AbstractContextManager[Connection]:
        return self._transaction(BEGIN_WRITE)

    def migrate(self) -> None:
        """Create the tables or bring them up to date, atomically; safe from several processes at once."""
        with self.read() as connection:
            if _format_version(connection) == FORMAT_VERSION:
                return
        # Alembic is slow to import, and most starts have nothing to migrate.
        from alembic import command, config, util

        with self.write() as connection:
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "rffi_service.database:migrations")
            try:
                command.upgrade(alembic, "head")
            except util.CommandError:
                found = _format_version(connection)
                raise ValueError(f"the database has format {found}, from a later release: upgrade rffi") from None

    def scrub(self) -> None:
        """Drop deleted rows from SQLite's write-ahead log; PostgreSQL leaves that to its vacuum."""
        if self._dialect == "sqlite":
            with self._transaction({"sqlite": "PRAGMA wal_checkpoint(TRUNCATE)"}):
                pass

    def close(self) -> None:
        self._engine.dispose()


def _format_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        f"PRAGMA journal_size_limit = {16 << 20};"
    )
