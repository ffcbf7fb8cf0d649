"""Real servers and simulated radios, for the service's tests and for benchmarks/reliability."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from rffi_radio.simulator.scene import usual_scene

ADMIN_KEY = "a-key-for-tests-on-loopback-only"
RAW = {"content-type": "application/octet-stream"}


@cache
def recording(protocol, device, day=0, packets=1):
    """Return a simulated device's packets as a body, and the query that describes it."""
    recorded = usual_scene(protocol).record(device, day, packets)
    return recorded.body(), recorded.settings.model_dump(exclude_defaults=True, warnings=False)


def eventually(condition, seconds=30):
    """Wait for something that another thread or process does; the limit only stops a hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Api(httpx.Client):
    def __init__(self, port, key=ADMIN_KEY, scheme="http", verify=False):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        super().__init__(
            base_url=f"{scheme}://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False, verify=verify
        )
        self.port = port

    def send_samples(self, path, sent, headers=None, **query):
        body, settings = sent
        return self.post(path, params=settings | query, content=body, headers=RAW | (headers or {}))

    def enrol(self, device, protocol="wifi", packets=24, **query):
        sent = recording(protocol, device, 0, packets)
        return self.send_samples("/enroll", sent, **({"device_id": f"radio-{device}"} | query))

    def identify(self, device, protocol="wifi"):
        """Ask about 4 new packets from the day of the enrolment: these are checks of the service, not of accuracy."""
        return self.send_samples("/identify", probe(protocol, device)).raise_for_status().json()

    def status(self, path):
        try:
            return self.get(path).status_code
        except httpx.TransportError:
            return None

    def metric(self, name, **labels):
        """Return the sum of the series that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def probe(protocol, device, packets=4):
    body, settings = recording(protocol, device, 0, 24 + packets)
    return body[len(body) // (24 + packets) * 24 :], settings


class ServiceProcess:
    """`rffi serve` as users run it, with its log in a file."""

    def __init__(self, data_dir, *flags, prefix=(), **variables):
        self.port = free_port()
        self.log = Path(tempfile.mkstemp(prefix="rffi-", suffix=".log")[1])
        self._command = [
            *prefix,
            sys.executable,
            "-m",
            "rffi",
            "serve",
            "--data-dir",
            data_dir,
            "--port",
            str(self.port),
        ]
        self._command += flags
        self._environment = os.environ | {"RFFI_ADMIN_KEY": ADMIN_KEY} | variables
        self.api = Api(self.port)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, env=self._environment, stderr=log)
        eventually(lambda: self.process.poll() is not None or self.api.status("/readyz") == 200, 900)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.api.close()
        self.process.terminate()
        self.process.wait()
        self.log.unlink()


class Postgres:
    """A throwaway PostgreSQL server that listens on a socket in its own folder."""

    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="rffi-pg-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._databases = 0
        self._run("initdb", "--username=rffi", "--auth=trust", "--encoding=UTF8", "--no-sync", "data")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-k {self._folder} -F -c listen_addresses=")

    def stop(self):
        """As a crash would, with no checkpoint."""
        self._run("pg_ctl", "stop", "-D", "data", "--mode=immediate")

    def new_database(self):
        self._databases += 1
        name = f"gallery{self._databases}"
        self._run("createdb", "--username=rffi", f"--host={self._folder}", name)
        return f"postgresql://rffi@/{name}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
