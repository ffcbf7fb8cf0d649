"""A data folder of every format opens in this release.

Before releasing a new format, run `python -m tests.service.test_formats` once and commit the folder that it writes.
A folder holds simulated devices and no bundle, so opening it also proves that its stored bursts are enough. Its
backup holds the same devices with bundles of its day, which must go on serving.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config as AlembicConfig
from alembic.migration import MigrationContext

from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.scene import Scene
from rffi_service.admin import data_folder as admin
from rffi_service.admin.backup import back_up, restore
from rffi_service.config import Config
from rffi_service.database import devices, keys, tables
from rffi_service.database.engine import Database
from tests.service.conftest import serving
from tests.service.harness import Api

FOLDERS = Path(__file__).with_name("formats")
RELEASED = sorted(int(folder.name) for folder in FOLDERS.iterdir())
SENSOR_KEY = "a-sensor-key-in-the-stored-folders"
RADIOS = {
    "door": {"protocol": "wifi", "sample_rate": 20e6, "datatype": "ci16_le"},
    "stolen": {"protocol": "wifi", "sample_rate": 20e6, "datatype": "ci16_le"},
    "meter": {"protocol": "lora", "sample_rate": 125e3, "datatype": "ci8"},
}
SPOOFED = 8  # packets in the incident that each folder holds, from format 3 on
RECOGNISED = {"door": "door", "stolen": "revoked", "meter": "meter"}
# Format 1's meter lies 25 kHz off, so the capture's filter cut its sweeps short, and little of its hardware shows.
# It is still named first, but the offset alone earns no accept.
RECOGNISED_IN_FORMAT_1 = RECOGNISED | {"meter": "meter, inconclusive"}


def outcomes(api, folder):
    """The device or the reason that each stored probe gets; or if it is inconclusive, the first candidate."""
    with Api(api.port, SENSOR_KEY) as sensor:
        verdicts = {
            name: sensor.send_samples("/identify", ((folder / f"{name}.probe").read_bytes(), settings)).json()
            for name, settings in RADIOS.items()
        }
    return {
        name: f"{verdict['candidates'][0]['device_id']}, inconclusive"
        if verdict["decision"] == "inconclusive"
        else verdict["device_id"] or verdict["reason"]
        for name, verdict in verdicts.items()
    }


@pytest.mark.parametrize("version", RELEASED)
@pytest.mark.parametrize("stored", ["database", "backup"])
def test_what_was_stored_opens(serve, tmp_path, version, stored):
    folder = FOLDERS / str(version)
    if stored == "backup":
        restore(Config(data_dir=tmp_path / "data"), folder / "backup.zip")
    else:
        shutil.copytree(folder, tmp_path / "data")
        for protocol in ("wifi", "lora"):
            admin.promote(tmp_path / "data", f"{protocol}/starter")
    api = serve()
    assert outcomes(api, folder) == (RECOGNISED_IN_FORMAT_1 if version == 1 else RECOGNISED)
    assert api.get("/devices/meter").json()["enrolments"][0]["bursts_used"] >= 22
    stolen = api.get("/devices/stolen").json()
    assert (stolen["labels"], stolen["addresses"]) == ({"site": "Köln"}, ["02:00:00:00:00:02"])
    assert len(api.get("/events", params={"kind": "device_enrolled"}).json()["events"]) == len(RADIOS)
    if version >= 3:
        [incident] = api.get("/incidents").json()["incidents"]
        detail = api.get(f"/incidents/{incident['id']}").json()
        assert (detail["device_id"], detail["state"], detail["stored_bursts"]) == ("door", "open", SPOOFED)


def test_the_migrations_make_the_tables_that_the_code_expects(api):
    with closing(Database.of(api.config)) as database, database.read() as connection:
        migrated = MigrationContext.configure(connection)
        assert (migrated.get_current_revision(), compare_metadata(migrated, tables.metadata)) == (
            tables.FORMAT_VERSION,
            [],
        )


def rows_of(connection, schema):
    return {
        table.name: sorted(connection.execute(sa.select(table)).all(), key=repr)
        for table in schema.sorted_tables
        if table.name != "alembic_version"
    }


@pytest.mark.parametrize("version", RELEASED)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_migrating_keeps_every_row(request, tmp_path, kind, version):
    folder, schema = shutil.copytree(FOLDERS / str(version), tmp_path / "data"), sa.MetaData()
    with closing(Database.sqlite(folder / "rffi.db")) as stored, stored.read() as connection:
        schema.reflect(connection)
        before = rows_of(connection, schema)
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
    with closing(Database.of(Config(data_dir=folder, database_url=url))) as database:
        if url:
            with database.write() as connection:
                alembic = AlembicConfig(attributes={"connection": connection})
                alembic.set_main_option("script_location", "rffi_service.database:migrations")
                command.upgrade(alembic, str(version))
                connection.execute(sa.delete(schema.tables["state"]))
                for name, rows in before.items():
                    for row in rows:
                        connection.execute(sa.insert(schema.tables[name]), row._asdict())
        database.migrate()
        with database.read() as connection:
            after = rows_of(connection, schema)
            retired = connection.scalars(sa.select(tables.enrolments.c.retired)).all()
    assert before["fingerprints"] and after == before | (
        {"fingerprints": []} if version == 1 else {}
    )  # its layout changed
    assert len(before["bursts"]) > 60
    assert retired == [None] * len(RADIOS)


def test_a_later_format_is_refused(tmp_path):
    folder = shutil.copytree(FOLDERS / "1", tmp_path / "data")
    with closing(sqlite3.connect(folder / "rffi.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ValueError, match="format 999, from a later release"):
        admin.prepare(Config(data_dir=folder))


def write_folder(target):
    target.mkdir(parents=True)
    with TemporaryDirectory() as scratch:
        config = Config(data_dir=scratch)
        for device, (name, settings) in enumerate(RADIOS.items()):
            scene = Scene(RadioSettings.parse(settings), compensated=True)
            packets = scene.record(device, 0, 25, scene.address(device))
            body = packets.body()
            with admin.enrolling(config.data_dir, packets.settings.protocol) as enrol:
                enrol(name, body[: len(body) // 25 * 24], packets.settings, False)
            (target / f"{name}.probe").write_bytes(body[len(body) // 25 * 24 :])
        with admin.opened(config) as (database, _), database.write() as connection:
            change = devices.DeviceChange(revoked=True, labels={"site": "Köln"}, addresses=["02:00:00:00:00:02"])
            devices.change_device(connection, admin.COMMAND_LINE, "stolen", change)
            keys.create_key(
                connection, admin.COMMAND_LINE, keys.KeyRequest(name="sensor", scopes=["identify"]), SENSOR_KEY
            )
        with serving(config.data_dir) as api:
            packets = Scene(RadioSettings.parse(RADIOS["door"]), compensated=True).record(9, 0, SPOOFED)
            body, size = packets.body(), len(packets.body()) // SPOOFED
            for first in range(0, len(body), size):
                packet = body[first : first + size], RADIOS["door"]
                api.send_samples("/verify", packet, device_id="door").raise_for_status()
            assert api.get("/incidents").json()["incidents"]
        with closing(sqlite3.connect(config.sqlite_path)) as database:
            database.execute("VACUUM INTO ?", [str(target / "rffi.db")])
        # LoRa's bundle would be most of the backup. A service that lacks one takes its own starter.
        with admin.opened(config) as (database, _), database.write() as connection:
            connection.execute(sa.delete(tables.active_models).filter_by(protocol="lora"))
        shutil.rmtree(config.models_dir / "lora")
        back_up(config, target / "backup.zip")


if __name__ == "__main__":
    write_folder(FOLDERS / tables.FORMAT_VERSION)
