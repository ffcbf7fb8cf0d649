import pytest

from rffi_service.admin.backup import back_up, restore
from rffi_service.config import Config
from tests.service.conftest import serving
from tests.service.incidents.street import WATCHED_FROM, inventory, routine, send


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A backup of a service that has learned the street's meters."""
    folder = tmp_path_factory.mktemp("learned")
    with serving(folder / "data") as api:
        api.post("/learning", json=inventory()).raise_for_status()
        send(api, routine(0, WATCHED_FROM, every=2))
        assert {one["state"] for one in api.post("/learning/finish").json()["devices"]} == {"enrolled"}
        back_up(api.config, folder / "backup.zip")
    return folder / "backup.zip"


@pytest.fixture
def street(learned, serve, tmp_path):
    restore(Config(data_dir=tmp_path / "data"), learned)
    return serve()


@pytest.fixture
def street_on_each_database(learned, api):
    restore(api.config, learned)
    return api
