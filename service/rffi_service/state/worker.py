"""Everything that one serving process holds."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from rffi_inference.pipeline import Answer, Question
from rffi_radio.streams.memory import return_freed_memory
from rffi_service.config import MEGABYTE, Config
from rffi_service.database.engine import Database
from rffi_service.database.events import read_mark
from rffi_service.incidents.watch import Watch
from rffi_service.incidents.webhooks import delivering
from rffi_service.reporting.errors import Busy
from rffi_service.state.batcher import Batcher
from rffi_service.state.event_log import EventLog, Origin
from rffi_service.state.metrics import Metrics
from rffi_service.state.quota import Quota
from rffi_service.state.recogniser import Recogniser
from rffi_service.state.snapshots import Snapshots
from rffi_service.state.threads import background_pool
from rffi_store.store import ModelStore

TRIM_AFTER_BYTES = 16 * MEGABYTE

T = TypeVar("T")

# Each request is a task with a context of its own. The key's digest is set on admission, so no route can omit it.
CALLER: ContextVar[str] = ContextVar("caller", default="")
IS_LONG: ContextVar[bool] = ContextVar("is_long", default=False)


class Worker:
    """Needs a data folder that `data_folder.prepare` has set up."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = ModelStore(config.models_dir)
        self.database = Database.of(config)
        self.snapshots = Snapshots(config, self.database)
        self.metrics = Metrics(self.snapshots)
        self.event_log = EventLog(config, self.database, self.snapshots, self.metrics)
        self.watch = Watch(config, self.database, self.snapshots, self.metrics)
        self.batcher = Batcher(config.queue_depth, self.snapshots, self.record, self.metrics)
        # Enrolments run one at a time, so that they never fill the pool that long scans share.
        self.enrolling = asyncio.Lock()
        self._pool = background_pool(2, "compute")
        self._long_requests = Quota(config.max_long_requests)
        self._body_bytes = Quota(2 * config.max_body_mb * MEGABYTE)
        self._unpacking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self.snapshots.polling(), delivering(self.config, self.database):
            flushing = [asyncio.create_task(queue.run()) for queue in (self.event_log, self.watch)]
            yield
            await self.event_log.flush()
            await self.watch.settled()
            for task in flushing:
                task.cancel()
        self.database.close()

    def record(self, recogniser: Recogniser, origin: Origin, question: Question, answers: Sequence[Answer]) -> bytes:
        """Queue one question's verdicts for the log and the watch; return them as JSON objects with commas between."""
        text, listed, now = self.event_log.note(origin, answers), self.snapshots.snapshot.listed, time.time()
        for at, one in enumerate(answers):
            self.watch.intake.note(recogniser, listed, question, at, one.verdict, now)
        return text

    async def latest(self, recogniser: Recogniser) -> Recogniser:
        """Return the current gallery under this recogniser's model, even if another model has since taken over."""
        snapshot = await self.snapshots.current()
        served = snapshot.recognisers[recogniser.model.protocol]
        if served.model is recogniser.model:
            return served
        if recogniser.mark == snapshot.mark:
            return recogniser
        return await self.read(lambda connection: recogniser.advanced(connection, read_mark(connection)))

    async def compute(self, work: Callable[[], T]) -> T:
        """Do signal processing off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def unpack(self, work: Callable[[], T]) -> T:
        """Open an uploaded file, which can take seconds. A key's files go one by one, which leaves others a thread."""
        async with self._unpacking.setdefault(CALLER.get(), asyncio.Lock()):
            return await self.compute(work)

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
        await self.snapshots.announce()
        return result

    @contextmanager
    def long_request(self) -> Iterator[None]:
        """Count this request among its key's long ones: once, however many of its steps ask."""
        if IS_LONG.get():
            yield
            return
        key = CALLER.get()
        if not self._long_requests.take(key, 1):
            raise Busy("queue", "this key's share of the long requests is in use")
        IS_LONG.set(True)
        try:
            yield
        finally:
            IS_LONG.set(False)
            self._long_requests.give_back(key, 1)

    def hold(self, size: int) -> None:
        """Account for body bytes kept in memory; `release` gives them back."""
        if not self._body_bytes.take(CALLER.get(), size):
            raise Busy("queue", "this key's share of the memory for request bodies is in use")

    def release(self, size: int) -> None:
        if size:
            self._body_bytes.give_back(CALLER.get(), size)
        if size > TRIM_AFTER_BYTES:
            self._pool.submit(return_freed_memory)
