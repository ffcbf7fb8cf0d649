"""Threads for long work, which give way to the event loop."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

# Without it, the median latency of short requests during a long scan was 1.5 times as long. No lower priority is
# safe, since a starved thread that holds the interpreter stalls every request. The gallery's thread does not give way
# at all: on a busy machine it would fall behind, and the worker would answer 503.
NICENESS = 10


def background_pool(threads: int, name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, name, initializer=give_way)


def give_way() -> None:
    # Linux alone keeps a niceness for each thread; elsewhere this would slow the whole process.
    if sys.platform == "linux":
        os.nice(NICENESS)
