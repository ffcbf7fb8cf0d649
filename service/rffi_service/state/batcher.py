"""Answers the short requests that arrived in one iteration of the event loop together. There is no timer.

A batch that goes to a GPU is waited for on a thread. The loop serves on, and what arrives meanwhile is the next batch.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import NamedTuple

from rffi_inference.model import Model
from rffi_inference.pipeline import Answer, Question, answer
from rffi_service.reporting.errors import Busy
from rffi_service.state.event_log import Origin
from rffi_service.state.metrics import Metrics
from rffi_service.state.recogniser import Recogniser
from rffi_service.state.snapshots import Snapshots

MAX_BATCH = 64
# Nothing else runs while the waiting requests are answered, health checks included.
MAX_DRAIN_S = 0.5

Outcome = bytes | Exception
Timings = dict[str, float]  # the seconds of each stage
Record = Callable[[Recogniser, Origin, Question, Sequence[Answer]], bytes]


class Job(NamedTuple):
    origin: Origin
    read: Callable[[Model], Question]  # finds the bursts, with the model that will judge them
    verdicts: asyncio.Future[bytes]


class Asked(NamedTuple):
    job: Job
    question: Question


class Batcher:
    def __init__(self, depth: int, snapshots: Snapshots, record: Record, metrics: Metrics) -> None:
        self._depth = depth
        self._snapshots = snapshots
        self._record = record
        self._metrics = metrics
        self._waiting: list[Job] = []
        self._on_gpu = 0  # requests
        self._gpu_waiter = ThreadPoolExecutor(1, "gpu-batches")

    def ask(self, origin: Origin, read: Callable[[Model], Question]) -> asyncio.Future[bytes]:
        """Promise the verdicts as `record` returns them."""
        if len(self._waiting) + self._on_gpu >= self._depth:
            raise Busy("queue", f"{self._depth} requests are already waiting")
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._drain)
        job = Job(origin, read, loop.create_future())
        self._waiting.append(job)
        return job.verdicts

    def _drain(self) -> None:
        if self._on_gpu:
            return
        waiting, self._waiting = self._waiting, []
        by_protocol = defaultdict(list)
        for job in waiting:
            if not job.verdicts.cancelled():
                by_protocol[job.origin.settings.protocol].append(job)
        deadline = perf_counter() + MAX_DRAIN_S
        for protocol, jobs in by_protocol.items():
            for first in range(0, len(jobs), MAX_BATCH):
                batch = jobs[first : first + MAX_BATCH]
                if not first or perf_counter() < deadline:
                    self._run(self._snapshots.snapshot.recognisers[protocol], batch)
                    continue
                for job in batch:
                    job.verdicts.set_exception(Busy("queue", f"over {MAX_DRAIN_S} s of work is already waiting"))

    def _run(self, recogniser: Recogniser, jobs: list[Job]) -> None:
        asked, started = [], perf_counter()
        for job in jobs:
            try:
                asked.append(Asked(job, job.read(recogniser.model)))
            except Exception as error:
                job.verdicts.set_exception(error)
        timings = {"front_end": perf_counter() - started}
        if recogniser.model.may_use_gpu(sum(len(one.question.bursts) for one in asked)):
            self._on_gpu += len(asked)
            loop = asyncio.get_running_loop()
            waiting = loop.run_in_executor(self._gpu_waiter, self._judge, recogniser, asked, timings)
            waiting.add_done_callback(partial(self._back_from_gpu, recogniser, asked, timings))
        else:
            self._settle(recogniser, asked, timings, self._judge(recogniser, asked, timings))

    def _back_from_gpu(
        self, recogniser: Recogniser, asked: list[Asked], timings: Timings, done: asyncio.Future[list[Outcome]]
    ) -> None:
        self._on_gpu -= len(asked)
        self._settle(recogniser, asked, timings, done.result())
        self._drain()

    def _settle(self, recogniser: Recogniser, asked: list[Asked], timings: Timings, outcomes: list[Outcome]) -> None:
        for (job, _), outcome in zip(asked, outcomes, strict=True):
            if job.verdicts.cancelled():
                continue
            if isinstance(outcome, Exception):
                job.verdicts.set_exception(outcome)
            else:
                job.verdicts.set_result(outcome)
        self._metrics.batch_size(recogniser.model.protocol).observe(len(asked))
        for stage, seconds in timings.items():
            self._metrics.stage_seconds(recogniser.model.protocol, stage).observe(seconds)

    def _judge(self, recogniser: Recogniser, asked: list[Asked], timings: Timings) -> list[Outcome]:
        """Any thread may call this, and it raises nothing."""
        outcomes: list[Outcome] = []
        try:
            if questions := [one.question for one in asked]:
                answers, first = answer(recogniser.model, recogniser.gallery, questions, timings, recogniser.owners), 0
                for job, question in asked:
                    stop = first + question.verdict_count
                    outcomes.append(self._record(recogniser, job.origin, question, answers[first:stop]))
                    first = stop
        except Exception as error:
            if len(asked) == 1:
                return [error]
            # Whichever request caused this must fail alone.
            for one in asked[len(outcomes) :]:
                outcomes += self._judge(recogniser, [one], timings)
        return outcomes
