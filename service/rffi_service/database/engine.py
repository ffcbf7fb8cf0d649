"""Connections, transactions and migration, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import StaticPool

from rffi_service.config import Config
from rffi_service.database import sqlite
from rffi_service.database.change_signal import ChangeSignal
from rffi_service.database.tables import FORMAT_VERSION

LOCK_TIMEOUT_S = 20
# Long enough for an ordinary query to end. Writers wait meanwhile, so a scrub never waits for a backup.
SCRUB_PATIENCE_S = 0.2
# Errors must not quote samples, and labels are stored unescaped so that they can be searched.
COMMON = {"hide_parameters": True, "json_serializer": lambda value: orjson.dumps(value).decode()}

# Readers see one moment throughout. Writers go one at a time, so revisions and event ids commit in order.
BEGIN_READ = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"}
BEGIN_WRITE = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_S}s';"
    " SET LOCAL idle_in_transaction_session_timeout = '60s'; SELECT pg_advisory_xact_lock(hashtext('rffi'))",
}


class DatabaseUnavailable(OSError):
    """The database is down, full or locked. The message is for the operator, not for clients."""


def is_refusal(error: Exception) -> bool:
    """Whether the database works, and refused these rows. It would refuse them again."""
    return isinstance(error.__cause__, DataError | IntegrityError)


class Database:
    def __init__(self, engine: Engine, path: Path | None = None) -> None:
        """path: SQLite's file, where other connections may write to it."""
        self._engine = engine
        self._path = path
        self._on_write_failure: Callable[[], None] = lambda: None
        # Whether the last scrub left deleted rows behind.
        self.needs_scrub = False

    @classmethod
    def sqlite(cls, path: Path) -> "Database":
        if not path.exists():
            path.touch(0o600)
        url, options = URL.create("sqlite", database=str(path)), {"isolation_level": None, "timeout": LOCK_TIMEOUT_S}
        engine = create_engine(url, connect_args=options, max_overflow=-1, **COMMON)
        event.listen(engine, "connect", sqlite.configure)
        return cls(engine, path)

    @classmethod
    def on_connection(cls, connection: sqlite3.Connection) -> "Database":
        """For an SQLite file that only this connection uses. Its `isolation_level` must be None."""
        return cls(create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool, **COMMON))

    @classmethod
    def postgresql(cls, address: str) -> "Database":
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
            raise ValueError("RFFI_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME, or be unset")
        url, options = url.set(drivername="postgresql+psycopg"), {"connect_timeout": 3, "tcp_user_timeout": 5000}
        try:
            return cls(create_engine(url, connect_args=options, pool_pre_ping=True, **COMMON))
        except ImportError:
            raise ValueError("no PostgreSQL driver: in rffi's source folder, run pip install '.[postgres]'") from None

    @classmethod
    def of(cls, config: Config) -> "Database":
        """The service's database. A write that fails is made known to every worker on the data folder."""
        database = cls.postgresql(config.url) if config.url else cls.sqlite(config.sqlite_path)
        database._on_write_failure = ChangeSignal(config.data_dir).note_failure
        return database

    @contextmanager
    def _transaction(self, begin: dict[str, str], lock: AbstractContextManager[None]) -> Iterator[Connection]:
        try:
            with lock, self._engine.begin() as connection:
                connection.exec_driver_sql(begin[self._engine.dialect.name])
                yield connection
        except (DBAPIError, PoolTimeout, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DatabaseUnavailable(f"database: {cause}") from error

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(BEGIN_READ, nullcontext())

    @contextmanager
    def write(self) -> Iterator[Connection]:
        lock = sqlite.write_lock(self._path, LOCK_TIMEOUT_S) if self._path else nullcontext()
        try:
            with self._transaction(BEGIN_WRITE, lock) as connection:
                yield connection
        except OSError as error:
            if not is_refusal(error):
                self._on_write_failure()
            raise

    def migrate(self, version: str = FORMAT_VERSION) -> None:
        """Create the tables or bring them up to date, atomically; safe from several processes at once."""
        with self.read() as connection:
            if format_version(connection) == version:
                return
        # Alembic is slow to import, and most starts have nothing to migrate.
        from alembic import command, config, util

        with self.write() as connection:
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "rffi_service.database:migrations")
            try:
                command.upgrade(alembic, version)
            except util.CommandError:
                found = format_version(connection) or version
                raise ValueError(f"the database has format {found}, from a later release: upgrade rffi") from None

    def scrub(self, patience_s: float = SCRUB_PATIENCE_S) -> bool:
        """Drop deleted rows from SQLite's file and write-ahead log, and return whether that was done.

        It is not done while an older reader, such as a backup, may need them. PostgreSQL leaves it to its vacuum.
        """
        if not self._path:
            return False
        try:
            done = sqlite.empty_log(self._path, patience_s)
        except (sqlite3.Error, OSError):
            done = False
        self.needs_scrub = not done
        return done

    def close(self) -> None:
        self._engine.dispose()


def format_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
