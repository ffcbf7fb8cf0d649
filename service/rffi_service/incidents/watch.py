"""Runs the tests on what the intake has queued, off the request's path.

All that they remember is in the database and changes under its write lock, so workers and replicas share one view.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from sqlalchemy import Connection, select

from rffi_radio.bursts import Bursts
from rffi_service.config import Config
from rffi_service.database import heard as kept
from rffi_service.database.engine import Database, is_refusal
from rffi_service.database.incidents import count_live, prune_incidents
from rffi_service.database.outbox import count_waiting, prune_outbox
from rffi_service.database.tables import devices
from rffi_service.incidents import listening, silence
from rffi_service.incidents.intake import MOST_WAITING, MOST_WAITING_BYTES, Heard, Intake
from rffi_service.incidents.settling import settle
from rffi_service.incidents.tracking import Measured, follow
from rffi_service.reporting.logs import log
from rffi_service.state.flusher import Flusher
from rffi_service.state.metrics import Metrics
from rffi_service.state.snapshots import Snapshots
from rffi_service.state.threads import background_pool

FLUSH_S, PRUNE_S = 0.5, 30.0
LONGEST_HOLD_S = 2.0  # of one step of an upload; a locked database would hold it for far longer
# In one transaction, for which other writers wait.
BURSTS_AT_ONCE, APPEARANCES_AT_ONCE = 200, 10_000


class Watch(Flusher):
    def __init__(self, config: Config, database: Database, snapshots: Snapshots, metrics: Metrics) -> None:
        super().__init__("look for incidents", FLUSH_S, self._look, self._start_settling)
        self._config, self._database, self._snapshots, self._metrics = config, database, snapshots, metrics
        self.intake = Intake(config.keep_strangers > 0, metrics.unwatched.inc)
        self._settler = background_pool(1, "settler")
        self._catching_up: asyncio.Task[None] | None = None
        self._settling: asyncio.Task[None] | None = None
        self._started_s, self._pruned = time.time(), time.monotonic()

    async def _start_settling(self) -> None:
        if self._settling is None or self._settling.done():
            self._settling = asyncio.create_task(self._settle())

    async def keep_up(self) -> None:
        """Hold a long upload back while the watch is far behind, rather than lose its bursts."""
        behind = len(self.intake.heard) > MOST_WAITING / 10 or self.intake.waiting_bytes > MOST_WAITING_BYTES / 4
        if behind and not self.failing:
            if self._catching_up is None or self._catching_up.done():
                self._catching_up = asyncio.create_task(self.flush())
            await asyncio.wait([self._catching_up], timeout=LONGEST_HOLD_S)

    async def settled(self) -> None:
        """Wait until this worker has enrolled a learning period that has ended, unless another is doing so."""
        await self.flush()
        if self._settling:
            await asyncio.shield(self._settling)

    async def _settle(self) -> None:
        try:
            arguments = self._database, self._snapshots.snapshot.recognisers
            if await asyncio.get_running_loop().run_in_executor(self._settler, settle, *arguments):
                await self._snapshots.announce()
                await self._snapshots.learned()
        except Exception as error:
            log.error("cannot enrol what was learned: %s", error, exc_info=not isinstance(error, OSError))

    def _look(self) -> bool:
        """Return whether a learning period's devices are due to be enrolled."""
        intake, config = self.intake, self._config
        bursts, appearances = len(intake.heard), len(intake.appearances)
        intake.latest.clear()
        while bursts > 0 or appearances > 0:
            seen = [intake.appearances.popleft() for _ in range(min(appearances, APPEARANCES_AT_ONCE))]
            some = [intake.heard[at] for at in range(min(bursts, BURSTS_AT_ONCE))]
            try:
                with self._database.write() as connection:
                    if seen:
                        silence.note_appearances(connection, seen)
                    self._absorb(connection, some)
            except Exception as error:
                if isinstance(error, OSError) and not is_refusal(error):
                    intake.appearances.extendleft(reversed(seen))
                    raise
                # Whatever caused this would cause it again, and so blind the watch for good.
                log.exception("left %d bursts out of the watch", len(some))
                self._metrics.unwatched.inc(len(some))
            intake.discard(len(some))
            bursts, appearances = bursts - len(some), appearances - len(seen)
        prune = time.monotonic() - self._pruned > PRUNE_S
        with self._database.read() as connection:
            silent, due = silence.find_silences(connection, self._started_s), listening.is_over(connection)
        if silent or prune:
            with self._database.write() as connection:
                silence.report_silences(connection, self._started_s)
                if prune:
                    self._pruned = time.monotonic()
                    kept.prune_heard(connection, config.keep_strangers, config.keep_verdict_days)
                    prune_incidents(connection, config.keep_verdict_days)
                    if (lost := prune_outbox(connection)) and config.webhook_url:
                        log.error("gave up %d webhook messages", lost)
        with self._database.read() as connection:
            self._metrics.watched.update(count_live(connection), count_waiting(connection) if config.webhook_url else 0)
        return due

    def _absorb(self, connection: Connection, some: Sequence[Heard]) -> None:
        if not some:
            return
        named = devices.c.device_id.in_({one.device_id for one in some if one.device_id})
        enrolled = set(connection.scalars(select(devices.c.device_id).where(named)))
        # The bursts of a device that has been erased meanwhile must not outlast it.
        some = [one for one in some if one.purpose == "learning" or one.device_id in (None, *enrolled)]
        sorted_out = defaultdict(list)
        for one in _measure(some, iter(kept.take_ids(connection, len(some)))):
            storable = one.heard.preamble and one.heard.burst.usable()[0]
            if one.heard.purpose == "track" or storable:
                sorted_out[one.heard.purpose, one.heard.model].append(one)
        for (purpose, model), arrivals in sorted_out.items():
            known = self._snapshots.snapshot.recognisers[model.protocol]
            if purpose == "stranger":
                kept.keep(connection, [one.row for one in arrivals])
            elif purpose == "learning":
                listening.hold(connection, arrivals)
            elif known.model.checksum == model.checksum:
                follow(connection, known, arrivals)


def _measure(some: Sequence[Heard], ids: Iterator[int]) -> Iterator[Measured]:
    for model in {one.model for one in some}:
        own = [one for one in some if one.model is model]
        bursts = Bursts.join([one.burst for one in own])
        prints = model.fingerprint_at(bursts, np.array([one.settings.carrier_hz or 0.0 for one in own]))
        for one, fingerprint, frame, burst_id in zip(
            own, prints, model.front_end.stored_frames(bursts), islice(ids, len(own)), strict=True
        ):
            row = {
                "burst_id": burst_id,
                "purpose": one.purpose,
                "learner" if one.purpose == "learning" else "device_id": one.device_id,
                "address": one.address,
                "protocol": model.protocol,
                "receiver": one.settings.receiver,
                "captured": one.time_s,
                "received": one.received_s,
                "settings": kept.settings_text(one.settings),
                "checksum": model.checksum,
                "fingerprint": kept.as_bytes(fingerprint),
                "frame": frame if one.preamble else None,
                "samples": one.preamble,
            }
            yield Measured(one, fingerprint, row)
