"""Keeps a worker's snapshot of models, galleries and keys level with the database, or knows that it cannot."""

import asyncio
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from time import monotonic
from typing import NamedTuple

from rffi_inference.model import Model
from rffi_service.config import Config
from rffi_service.database.change_signal import ChangeSignal
from rffi_service.database.engine import Database
from rffi_service.database.events import Mark, read_mark, subjects_changed_since
from rffi_service.database.keys import KeyRing
from rffi_service.database.learning import read_listed
from rffi_service.database.models import Active, read_active
from rffi_service.reporting.errors import Unavailable
from rffi_service.reporting.logs import log
from rffi_service.state.learning import Learner
from rffi_service.state.recogniser import Recogniser
from rffi_service.state.threads import background_pool
from rffi_store.store import ModelStore

POLL_S = 0.25
# No request is answered from a snapshot that was last confirmed longer ago than this.
MAX_AGE_S = 1.0
# How long a request waits for that confirmation before it is refused.
PATIENCE_S = 3.0
RETRY_MODEL_S = 10.0


class Snapshot(NamedTuple):
    mark: Mark
    keys: KeyRing
    recognisers: Mapping[str, Recogniser]
    # The models that the database names. A recogniser keeps its old model until the new one has loaded.
    active: Mapping[str, Active]
    listed: Mapping[str, str]  # the device of each address that a learning period is listening for


class Switch(NamedTuple):
    """A model being loaded in the background."""

    to: Active
    recogniser: Future[Recogniser]
    started: float


class Snapshots:
    """Replaces `snapshot` whenever the database changes. A snapshot itself never changes, so readers need no lock."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        self._admin_key = config.admin_key.get_secret_value().strip() if config.admin_key else None
        self.change_signal = ChangeSignal(config.data_dir)
        self._loader = background_pool(1, "loader")
        self._switches: dict[str, Switch] = {}
        self._wake = threading.Event()
        self._learner = Learner(self._wake.set)
        self._refreshed = asyncio.Event()
        self._failing = False
        with database.read() as connection:
            mark, keys, active = read_mark(connection), KeyRing(connection, self._admin_key), read_active(connection)
            listed = read_listed(connection)
        recognisers = {protocol: self._load(to) for protocol, to in active.items()}
        self.snapshot = Snapshot(mark, keys, recognisers, active, listed)
        self._refresh()

    @property
    def age_s(self) -> float:
        return monotonic() - self._confirmed

    async def current(self) -> Snapshot:
        """Return a snapshot with every change made on this machine, and all but the last second's from elsewhere."""
        if self.change_signal.read() != self._last_signal or monotonic() - self._confirmed > MAX_AGE_S:
            await self.catch_up()
        return self.snapshot

    def require_writable(self) -> None:
        """While the database cannot be written, nothing can be revoked, so nothing may be accepted."""
        if self.change_signal.failure():
            raise Unavailable("storage", "no verdict is given while the database cannot be written; is its disk full?")

    async def catch_up(self) -> None:
        """Wait for a refresh that starts after this call."""
        asked = monotonic()
        try:
            async with asyncio.timeout(PATIENCE_S):
                while self._confirmed < asked and not self._failing:
                    self._wake.set()
                    await self._refreshed.wait()
        except TimeoutError:
            self._failing = self._confirmed < asked
        if self._confirmed < asked:
            raise Unavailable("gallery", "this replica cannot confirm that its gallery is current")

    async def announce(self) -> None:
        """Call after a commit. This worker loads the change first, so that its other requests need not wait."""
        try:
            with suppress(Unavailable):
                await self.catch_up()
        finally:
            self.change_signal.notify()

    async def learned(self) -> None:
        """Wait until this worker has learned the fleet as it was at this call. No verdict waits for that."""
        for _ in range(2):  # a job under way may have begun before the latest change
            if jobs := [asyncio.wrap_future(job.relearned) for job in list(self._learner.jobs.values())]:
                await asyncio.wait(jobs)
            if any(recogniser.gallery.outdated for recogniser in self.snapshot.recognisers.values()):
                with suppress(Unavailable):
                    await self.catch_up()

    async def switched(self, protocol: str) -> None:
        """Wait until this worker serves the active model, or has failed to load it."""
        while switch := self._switches.get(protocol):
            await asyncio.wrap_future(switch.recogniser)
            await self.catch_up()

    @contextmanager
    def polling(self) -> Iterator[None]:
        """Poll on a thread, not a task: an overloaded event loop must not make the snapshot stale."""
        stop = threading.Event()
        threading.Thread(
            target=self._poll, args=[asyncio.get_running_loop(), stop], name="snapshots", daemon=True
        ).start()
        try:
            yield
        finally:
            stop.set()
            self._wake.set()

    def _poll(self, loop: asyncio.AbstractEventLoop, stop: threading.Event) -> None:
        while not stop.is_set():
            self._wake.clear()
            try:
                self._refresh()
            except Exception as error:
                if not self._failing:
                    log.error("cannot refresh the gallery: %s", error, exc_info=not isinstance(error, OSError))
                self._failing = True
            else:
                if self._failing:
                    log.info("the gallery is current again")
                self._failing = False
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._release_waiters)
            self._wake.wait(POLL_S)

    def _release_waiters(self) -> None:
        refreshed, self._refreshed = self._refreshed, asyncio.Event()
        refreshed.set()

    def _refresh(self) -> None:
        started, signal, old = monotonic(), self.change_signal.read(), self.snapshot
        loaded = {
            protocol: switch.recogniser.result()
            for protocol, switch in self._switches.items()
            if switch.recogniser.done() and not switch.recogniser.exception()
        }
        with self._database.read() as connection:
            mark = read_mark(connection)
            recognisers = {
                protocol: self._learner.apply(recogniser.advanced(connection, mark, relearn=False))
                for protocol, recogniser in {**old.recognisers, **loaded}.items()
            }
            keys, active, listed = old.keys, old.active, old.listed
            if mark != old.mark:
                active = read_active(connection)
                restored, changed = not mark.follows(old.mark), subjects_changed_since(connection, old.mark.revision)
                if restored or "key" in changed:
                    keys = KeyRing(connection, self._admin_key)
                if restored or "learning" in changed:
                    listed = read_listed(connection)
        self.snapshot = Snapshot(mark, keys, recognisers, active, listed)
        self._switches = {
            protocol: self._switch(protocol, to)
            for protocol, to in active.items()
            if (recognisers[protocol].model.name, recognisers[protocol].model.checksum) != (to.name, to.checksum)
        }
        self._confirmed, self._last_signal = started, signal

    def _switch(self, protocol: str, to: Active) -> Switch:
        """Start loading a model, unless that is under way or failed a moment ago."""
        switch = self._switches.get(protocol)
        if switch and switch.to == to:
            error = switch.recogniser.done() and switch.recogniser.exception()
            if not error or monotonic() - switch.started < RETRY_MODEL_S:
                return switch
            log.error("cannot load %s, so the previous model serves on: %s", to.name, error)
        return Switch(to, self._loader.submit(self._load, to), monotonic())

    def _load(self, active: Active) -> Recogniser:
        model = Model(active.open(ModelStore(self._config.models_dir)), self._config.provider)
        model.warm_up()
        recogniser = Recogniser.load(self._database, model, self._config.stranger_accept_rate)
        fields = {
            "model": model.name,
            "provider": model.provider,
            "why_cpu": model.runtime.why_cpu,
            "devices": len(recogniser.members),
        }
        log.info("loaded %s on %s", model.name, model.provider, extra={"fields": fields})
        return recogniser
