"""A service of one's own, on a temporary folder and a free loopback port."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rffi.client import Client, ServiceUnavailable

START_S, STOP_S = 600, 10


class Throwaway:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._folder, self._log = folder, folder / "service.log"
        self.url, self.key = f"http://127.0.0.1:{self._port}", secrets.token_hex(24)
        self.client = Client(self.url, self.key)
        self.start()

    def start(self) -> None:
        # None of the user's RFFI_ variables apply: one of them may name their real database.
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("RFFI_")}
        command = ["-m", "rffi", "serve", "--data-dir", str(self._folder / "data"), "--port", str(self._port)]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, *command],
                env=environment | {"RFFI_ADMIN_KEY": self.key},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait(self) -> Client:
        """Return a client once the service is ready."""
        deadline = time.monotonic() + START_S
        with Client(self.url, self.key, retries=0) as impatient:
            while self.process.poll() is None and time.monotonic() < deadline:
                try:
                    impatient.models()
                    return self.client
                except ServiceUnavailable:
                    time.sleep(0.1)
        raise ServiceUnavailable(f"the service did not start:\n{self._log.read_text(errors='replace')[-2000:]}")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


@contextmanager
def throwaway_service() -> Iterator[Throwaway]:
    """Start one without waiting for it; afterwards stop it and remove its folder."""
    with tempfile.TemporaryDirectory(prefix="rffi-") as folder:
        service = Throwaway(Path(folder))
        try:
            yield service
        finally:
            service.client.close()
            service.stop()
