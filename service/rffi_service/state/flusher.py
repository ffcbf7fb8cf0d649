"""Deals with a queue off the request's path: regularly, and whenever a caller needs it done."""

import asyncio
from collections.abc import Awaitable, Callable

from rffi_service.reporting.logs import log
from rffi_service.state.threads import background_pool


class Flusher:
    def __init__(
        self, job: str, every_s: float, work: Callable[[], bool], follow_up: Callable[[], Awaitable[None]]
    ) -> None:
        """job: completes "cannot ...". work: runs on a thread of its own, and returns whether `follow_up` is due."""
        self._job, self._every_s, self._work, self._follow_up = job, every_s, work, follow_up
        self._thread, self._lock = background_pool(1, job), asyncio.Lock()
        self.failing = False

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._every_s)
            await self.flush()

    async def flush(self) -> None:
        """Deal with what is waiting. If that fails it waits on, and the first failure of a run is logged."""
        async with self._lock:
            try:
                due = await asyncio.get_running_loop().run_in_executor(self._thread, self._work)
            except Exception as error:
                if not self.failing:
                    log.error("cannot %s: %s", self._job, error, exc_info=not isinstance(error, OSError))
                self.failing = True
                return
            self.failing = False
            if due:
                await self._follow_up()
