"""Everything that one serving process holds."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar

from sqlalchemy import Connection

from rffi_radio.memory import return_freed_memory
from rffi_service.batcher import Batcher
from rffi_service.config import MEGABYTE, Config
from rffi_service.database.engine import Database
from rffi_service.database.events import read_mark
from rffi_service.follower import Follower
from rffi_service.journal import Journal
from rffi_service.lanes import Lane
from rffi_service.metrics import Metrics
from rffi_service.problems import Problem
from rffi_service.threads import background_pool
from rffi_store.store import ModelStore

TRIM_AFTER_BYTES = 16 * MEGABYTE

T = TypeVar("T")


class Worker:
    """Needs a data folder that `admin.prepare` has set up."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = ModelStore(config.models_dir)
        self.database = Database.of(config)
        self.follower = Follower(config, self.database)
        self.metrics = Metrics(self.follower)
        self.journal = Journal(config, self.database, self.follower, self.metrics)
        self.batcher = Batcher(config.queue_depth, self.follower, self.journal, self.metrics)
        # Enrolments take turns, so that they never fill the pool that long scans share.
        self.enrolling = asyncio.Lock()
        self._pool = background_pool(2, "compute")
        self._long_requests = 0
        self._held_bytes = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self.follower.following():
            flushing = asyncio.create_task(self.journal.run())
            yield
            await self.journal.flush()
            flushing.cancel()
        self.database.close()

    async def latest(self, lane: Lane) -> Lane:
        """Return the current gallery under this lane's model, even if another model has since taken over."""
        snapshot = await self.follower.current()
        served = snapshot.lanes[lane.model.protocol]
        if served.model is lane.model:
            return served
        if lane.mark == snapshot.mark:
            return lane
        return await self.read(lambda connection: lane.advanced(connection, read_mark(connection)))

    async def compute(self, work: Callable[[], T]) -> T:
        """Do signal processing off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def read(self, query: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with self.database.read() as connection:
                return query(connection)

        return await asyncio.to_thread(transact)

    async def change(self, change: Callable[[Connection], T]) -> T:
        """Commit a change. Every request that reaches this machine afterwards sees it."""

        def transact() -> T:
            with self.database.write() as connection:
                return change(connection)

        result = await asyncio.to_thread(transact)
        await self.follower.announce()
        return result

    @contextmanager
    def long_request(self) -> Iterator[None]:
        if self._long_requests >= self.config.max_long_requests:
            raise Problem(429, "queue", f"{self._long_requests} long requests are already in progress")
        self._long_requests += 1
        try:
            yield
        finally:
            self._long_requests -= 1

    def hold(self, size: int) -> None:
        """Account for body bytes kept in memory; `release` gives them back."""
        if self._held_bytes + size > 2 * self.config.max_body_mb * MEGABYTE:
            raise Problem(429, "queue", "other requests' bodies fill the memory set aside for them")
        self._held_bytes += size

    def release(self, size: int) -> None:
        self._held_bytes -= size
        if size > TRIM_AFTER_BYTES:
            self._pool.submit(return_freed_memory)
