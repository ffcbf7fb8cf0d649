import json
import os

import pytest
from typer.testing import CliRunner

from rffi import Client
from rffi.main import app
from tests.service.conftest import serving
from tests.service.harness import ADMIN_KEY


@pytest.fixture(scope="session")
def _shared_service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("cli")) as api:
        yield api


@pytest.fixture
def client(_shared_service, monkeypatch):
    """A client of an empty service, which the commands also find."""
    for name in [name for name in os.environ if name.startswith("RFFI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RFFI_URL", f"http://127.0.0.1:{_shared_service.config.port}")
    monkeypatch.setenv("RFFI_KEY", ADMIN_KEY)
    with Client() as client:
        yield client
        for device in list(client.devices()):
            client.delete_device(device["device_id"])


@pytest.fixture
def run():
    """Run a command in this process; the result's `lines` are its output read as JSON lines."""

    def run(*arguments, status=0, typed=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        result.lines = [json.loads(line) for line in result.stdout.splitlines() if "--json" in arguments]
        return result

    return run
