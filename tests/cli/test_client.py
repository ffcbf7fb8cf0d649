import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from rffi import Client, ServiceError, ServiceUnavailable, live, sources
from rffi.live import Tally
from rffi_radio.files import open_capture
from tests.cli.air import WIFI, conversation, packets, starts
from tests.service.conftest import serving
from tests.service.harness import ADMIN_KEY, eventually, free_port


def test_arrays_bytes_and_paths_give_one_verdict(client, tmp_path):
    assert client.enroll("door-7", packets(0), **WIFI)["state"] == "active"
    probe = packets(0)[0]
    probe.tofile(tmp_path / "probe.cfile")
    forms = [probe, probe.astype(complex), probe.tobytes(), tmp_path / "probe.cfile", str(tmp_path / "probe.cfile")]
    verdicts = [client.identify(form, **WIFI) for form in forms]
    assert verdicts[0]["device_id"] == "door-7"
    assert verdicts == [verdicts[0]] * len(forms)
    assert client.verify("door-9", probe, **WIFI)["reason"] == "claim_mismatch"


def test_refusals_carry_the_problem(client):
    with pytest.raises(ServiceError, match="door-7 is not enrolled") as refusal:
        client.device("door-7")
    assert (refusal.value.status, refusal.value.problem["field"]) == (404, "device_id")
    with pytest.raises(ServiceError, match="RFFI_KEY"):
        Client(key="wrong").models()
    with pytest.raises(ServiceUnavailable, match="rffi serve"):
        Client(f"http://127.0.0.1:{free_port()}", retries=0).models()


@pytest.mark.parametrize("device_id", ["..", "../models", "door-7?x=1", "door-7#"])
def test_a_device_id_cannot_change_the_route(client, device_id):
    client.enroll("door-7", packets(0), **WIFI)
    with pytest.raises(ValueError):
        client.device(device_id)


def test_the_saved_key_is_for_this_machine_only(client, tmp_path, monkeypatch):
    monkeypatch.delenv("RFFI_KEY")
    (tmp_path / "admin.key").write_text(f"{ADMIN_KEY}\n")
    assert Client(data_dir=tmp_path).models()
    assert not Client("http://rffi.invalid", data_dir=tmp_path)._connection._headers  # never called


def test_an_enrolment_whose_answer_is_lost_is_stored_once(client):
    """A relay passes the first request on, and hangs up instead of answering it."""
    service = httpx.URL(os.environ["RFFI_URL"])

    def relay(listener):
        for answers in (False, True):
            with listener.accept()[0] as near, socket.create_connection((service.host, service.port)) as far:
                request = b""
                while not request.endswith(packets(0).tobytes()):
                    request += near.recv(1 << 20)
                far.sendall(request)
                reply = b""
                while not reply.endswith(b"}"):
                    reply += far.recv(1 << 20)
                if answers:
                    near.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        enrolled = Client(f"http://127.0.0.1:{listener.getsockname()[1]}").enroll("door-7", packets(0), **WIFI)
    assert enrolled["replayed"]
    assert client.device("door-7")["bursts"] == enrolled["bursts_used"] > 20


def test_a_long_capture_is_cut_here_with_the_same_result(client, monkeypatch):
    client.enroll("door-7", packets(0), **WIFI)
    capture = conversation(packets(0), packets(1))
    whole = client.scan(capture, **WIFI)
    monkeypatch.setattr(sources, "WHOLE_BYTES", 0)
    cut = client.scan(capture, **WIFI)
    assert len(whole) == 60
    assert starts(cut) == starts(whole)
    assert [verdict["device_id"] for verdict in cut] == [verdict["device_id"] for verdict in whole]
    monkeypatch.setattr(sources, "MOST_BURSTS", 20)
    assert starts(client.scan(capture, group=True, **WIFI)) == starts(whole)[::4]
    assert client.identify(0 * capture, **WIFI)["reason"] == "no_burst"


def test_real_recordings_piped_give_the_bursts_of_whole_files(client, recordings):
    paths = [*recordings.glob("lora-packets/**/*.sigmf-meta"), *recordings.glob("wifi-router/air/*.sigmf-meta")]
    for capture in map(open_capture, paths):
        with subprocess.Popen(["cat", capture.name.replace("-meta", "-data")], stdout=subprocess.PIPE) as pipe:
            piped = list(client.watch(pipe.stdout, **capture.settings.model_dump()))
        assert starts(piped) == pytest.approx(starts(client.scan(capture.name)), abs=1), capture.name


def test_a_stream_rides_out_a_restart_and_counts_what_it_drops(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "BACKLOG_BYTES", 400_000)  # about 100 bursts
    monkeypatch.setattr(live, "BATCH_BYTES", 40_000)
    port, messages, (out, into) = free_port(), [], os.pipe()
    tally, talk = Tally(messages.append), packets(0).tobytes() * 20  # 600 bursts
    with ThreadPoolExecutor(1) as pool, os.fdopen(out, "rb", 0) as stream, os.fdopen(into, "wb") as radio:
        with serving(tmp_path, port=port):
            client = Client(f"http://127.0.0.1:{port}", ADMIN_KEY, retries=0)
            verdicts = pool.submit(list, client.watch(stream, tally=tally, datatype="cf32_le", **WIFI))
            radio.write(talk)
            eventually(lambda: tally.answered > 500 and not tally.waiting)
            assert not tally.dropped
        radio.write(talk)
        eventually(lambda: tally.dropped)
        with serving(tmp_path, port=port):
            eventually(lambda: len(messages) == 2)
            radio.close()
            found = starts(verdicts.result())
    assert found == sorted(set(found))
    assert len(found) + tally.dropped == tally.found == 1200
    assert "is back" in messages[1]


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys; from rffi import Client; sys.exit(len({'numpy', 'pydantic', 'numba'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
