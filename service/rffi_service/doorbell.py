"""Tells the processes that share a data folder, at once, that the database has changed."""

import mmap
import os
from pathlib import Path

SIZE = 8


class Doorbell:
    """Eight shared bytes that change after every commit. Reading them costs no system call.

    It is what lets a client see its own change on any worker. Other machines learn of changes by polling.
    """

    def __init__(self, data_dir: Path) -> None:
        with (data_dir / "doorbell").open("a+b", buffering=0) as file:
            # Real bytes, not a hole: on a full disk, writing to a mapped hole would kill the process.
            file.write(bytes(max(0, SIZE - file.tell())))
            self._shared = mmap.mmap(file.fileno(), SIZE)

    def ring(self) -> None:
        self._shared[:] = os.urandom(SIZE)

    def read(self) -> bytes:
        return self._shared[:]
