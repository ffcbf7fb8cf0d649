"""Threads for long work, which give way to the event loop."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

NICENESS = 10


def background_pool(threads: int, name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, name, initializer=_give_way)


def _give_way() -> None:
    # Linux alone keeps a niceness for each thread; elsewhere this would slow the whole process.
    if sys.platform == "linux":
        os.nice(NICENESS)
