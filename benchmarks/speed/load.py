"""Load from wrk, interleaved rounds, and the rows that come of them."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from benchmarks.streams import processor_seconds
from tests.service.harness import ADMIN_KEY, RAW

SATURATING = 64  # connections
CONNECTING_S = 0.1  # paced requests start after this, so that they do not queue behind wrk's connecting
SERVER_CORE, CLIENT_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
PINNED = ("taskset", "--cpu-list", str(SERVER_CORE))

T = TypeVar("T")


class Row(NamedTuple):
    measure: str
    figure: float
    unit: str
    detail: str
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> tuple[str, ...]:
        target, met = "", True
        if self.at_least is not None:
            target, met = f"at least {self.at_least:g}{self.unit}", self.figure >= self.at_least
        if self.at_most is not None:
            target, met = f"at most {self.at_most:g}{self.unit}", self.figure <= self.at_most
        decimals = 2 if self.figure < 10 else 1 if self.figure < 100 else 0
        figure = f"{self.figure:,.{decimals}f}{self.unit}"
        return self.measure, target, figure if met else f"**{figure}, missed**", self.detail


class Server(NamedTuple):
    port: int
    pid: int


class Load(NamedTuple):
    requests: int
    seconds: float
    p50_s: float
    p99_s: float
    processor_s: float  # the server's

    @property
    def per_s(self) -> float:
        return self.requests / self.seconds

    @property
    def processor_us(self) -> float:
        return 1e6 * self.processor_s / self.requests


class Requests(NamedTuple):
    """Bodies, and the query that describes them."""

    bodies: Sequence[bytes]
    query: Mapping[str, object]
    media_type: str = RAW["content-type"]

    def send(
        self,
        server: Server,
        path: str,
        seconds: int,
        connections: int = SATURATING,
        per_s: float = 0,
        at_random: bool = False,
    ) -> Load:
        """Send as fast as the server answers, or `per_s` of them. Any answer but a 200 ends the benchmark."""
        url = f"http://127.0.0.1:{server.port}{path}?{urlencode(self.query)}"
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", "-s", Path(__file__).with_suffix(".lua")]
        with NamedTemporaryFile() as file:
            file.writelines(b"%d\n%b" % (len(body), body) for body in self.bodies)
            file.flush()
            gap_ms, lead_s = (1e3 / per_s, CONNECTING_S) if per_s else (0, 0)
            script = file.name, ADMIN_KEY, self.media_type, gap_ms, 1e3 * lead_s, at_random
            before = family_seconds(server.pid)
            output = subprocess.check_output(["wrk", *options, url, "--", *map(str, script)], text=True)
        failed, answered, elapsed_s, *percentiles = json.loads(output.splitlines()[-1])
        if failed or not answered:
            raise SystemExit(f"{path}: {failed} requests failed, and {answered} were answered")
        load = Load(answered, elapsed_s - lead_s, *percentiles, family_seconds(server.pid) - before)
        time.sleep(load.p99_s)  # for the requests that wrk left behind, which would take the next server's time
        return load


def family_seconds(pid: int) -> float:
    """The processor time of a process and its descendants."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return processor_seconds(pid) + sum(family_seconds(int(child)) for child in children)


def interleaved(rounds: int, *contenders: Callable[[], T]) -> list[Sequence[T]]:
    """Run one after another, `rounds` times over; return each one's results."""
    return list(zip(*([run() for run in contenders] for _ in range(rounds)), strict=True))


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def typical(loads: Sequence[Load], field: str = "per_s") -> float:
    return median(getattr(load, field) for load in loads)


def ratio(ours: Sequence[Load], theirs: Sequence[Load], field: str = "per_s") -> float:
    """The median of the rounds' own ratios, so that a slow spell of the machine falls on both sides."""
    return median(getattr(a, field) / getattr(b, field) for a, b in zip(ours, theirs, strict=True))


def rates(*sides: Sequence[Load]) -> str:
    per_s = " against ".join(f"{typical(side):,.0f}" for side in sides)
    return f"{per_s} a second; " + " against ".join(f"{typical(side, 'processor_us'):,.0f}" for side in sides) + " µs"
