import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rffi.inventory import read_inventory
from rffi_radio.simulator.scene import usual_scene
from tests.cli.air import FLAGS, SCENE, WIFI, conversation

A, B, C = map(SCENE.address, range(3))


@cache
def frames(device, address, count=24):
    return SCENE.record(device, 0, count, address).samples


def saved(path, *senders):
    np.save(path, conversation(*senders))
    return path.with_suffix(".npy")


def owned(client):
    return {device["device_id"]: device["addresses"] for device in client.devices()}


def test_every_address_is_enrolled_but_one_from_two_radios(client, run, tmp_path):
    capture = saved(tmp_path / "air", frames(0, A), frames(1, B), frames(2, C), frames(5, C))
    for force in ((), ("--force",)):
        result = run("enroll", "--by-address", capture, *FLAGS, *force, status=1)
        assert f"{C} in {capture}: it comes from more than one radio" in result.stderr
    assert "already stored" in result.stdout
    assert owned(client) == {A: [A], B: [B]}

    spoofed = saved(tmp_path / "later", frames(0, A)[:2], frames(5, A)[:2])
    verdicts = run("scan", spoofed, "--decode", "--json", *FLAGS).lines
    assert [(v["claimed_address"], v["reason"]) for v in verdicts] == [(A, None), (A, "claim_mismatch")] * 2
    assert f"claim_mismatch (claims {A})" in run("scan", spoofed, "--decode", *FLAGS).stdout
    again = run("enroll", "--by-address", saved(tmp_path / "alone", frames(5, A)), *FLAGS, status=1)
    assert "another radio than before" in again.stderr


def test_an_inventory_picks_and_names_the_devices(client, run, tmp_path):
    (inventory := tmp_path / "fleet.csv").write_text(f"device,mac\ndoor,{A}\ngate,{C}\n")
    capture = saved(tmp_path / "air", frames(0, A), frames(1, B))
    assert f"addresses: {C}" in run("enroll", "--by-address", capture, "--inventory", inventory, *FLAGS).stderr
    assert owned(client) == {"door": [A]}

    renamed = saved(tmp_path / "new-address", SCENE.record(0, 1, 24, B).samples)
    assert f"rffi devices address door {B}" in run("enroll", "--by-address", renamed, *FLAGS, status=1).stderr
    run("devices", "address", "door", B)
    run("enroll", "--by-address", renamed, *FLAGS)
    run("devices", "address", "door", A.upper(), "--undo")
    assert owned(client) == {"door": [B]}
    assert client.device("door")["bursts"] == 48


def test_a_stream_is_decoded_before_it_is_sent(client):
    client.enroll("door", frames(0, A), address=A, **WIFI)
    stream = np.tile(conversation(frames(0, A), frames(5, A), frames(1, B)), 4)
    verdicts = list(client.watch(io.BytesIO(stream.tobytes()), decode=True, datatype="cf32_le", **WIFI))
    assert [(v["claimed_address"], v["claimed_device"]) for v in verdicts] == [(A, "door"), (A, "door"), (B, None)] * 96
    assert {v["reason"] for v in verdicts[1::3]} == {"claim_mismatch"}


def test_frames_at_once_on_two_channels_and_spreading_factors(client):
    scene = replace(usual_scene("lora"), snr_db=(20, 20))
    air = np.zeros(400_000, np.complex64)
    for address, channel, factor in (("26011f3a", 867.9e6, 7), ("26011f3b", 868.3e6, 9)):
        settings = scene.settings.but(channel_frequency=channel, spreading_factor=factor)
        [packet] = replace(scene, settings=settings).record(factor, 0, 1, address).samples
        air[5000 : 5000 + len(packet)] += packet
    given = scene.settings.model_dump(exclude_defaults=True) | {"channels": "EU868", "spreading_factor": "auto"}
    heard = {v["claimed_address"]: v["bursts"][0]["channel_frequency"] for v in client.scan(air, decode=True, **given)}
    assert heard == {"26011f3a": 867.9e6, "26011f3b": 868.3e6}


@pytest.mark.parametrize(
    "text",
    [
        "device_id,dev_addr,dev_eui\nmeter-1,26011f3a,70b3d57ed0001234\nspare,,\n",
        '\ufeffMeters, 2027\r\n\r\nName;Address;DevAddr;Dev EUI\r\nmeter-1;"Main St; 1";26011F3A;70B3D57ED0001234',
        "address\tdevice\n 26011f3a \tmeter-1\n\n70b3d57ed0001234\tmeter-1\n",
    ],
)
def test_an_inventory_as_people_save_it(tmp_path, text):
    (path := tmp_path / "fleet.csv").write_bytes(text.encode())
    assert {address: listed.device_id for address, listed in read_inventory(path).items()} == {
        "26011f3a": "meter-1",
        "70b3d57ed0001234": "meter-1",
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"device,dev_addr\na,26011f3a\nb,2.60E+07\n", "line 3: '2.60E.07' is not a MAC address.*as text"),
        (b"device,dev_addr\na,26011f3a\nb,26011f3a\n", "line 3: 26011f3a is listed for both a and b"),
        (b"device,dev_addr\nmeter 1,26011f3a\n", "line 2: 'meter 1' is not a device id"),
        (b"a,26011f3a\n", "no line heads a column"),
        (b"mac\n", "lists no address"),
        ("mac\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_inventory_names_the_cause(tmp_path, data, cause):
    (path := tmp_path / "fleet.csv").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        read_inventory(path)
