"""Past a limit the refusal is quick and clear, and the service goes on."""

import asyncio
import io
import socket
import zipfile
from contextlib import suppress
from functools import partial

import pytest

from rffi_inference.readers import Asking, Reader, Step
from rffi_radio.settings import RadioSettings
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.reporting.errors import Busy
from rffi_service.state.event_log import Origin
from rffi_service.state.worker import Worker
from tests.radio.files.bombs import BOMBS
from tests.service.harness import ADMIN_KEY, RAW, eventually, recording

WIFI = {"protocol": "wifi", "sample_rate": 20e6}
MEGABYTE = bytes(1 << 20)


def begin(api, length, path="/identify?protocol=wifi&sample_rate=2e7", sent=b""):
    """Send a request's head, and only as much of its body as is given."""
    connection = socket.create_connection(("127.0.0.1", api.port), timeout=30)
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + sent)
    return connection


def test_oversized_bodies_are_refused_however_they_come(serve):
    api = serve(max_body_mb=2, max_scan_mb=4, max_json_mb=1, max_bursts=10, max_scan_bursts=20)
    with begin(api, 10**12) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    for path, query, most in (("/identify", {}, 2), ("/enroll", {"device_id": "a"}, 2), ("/scan", {}, 4)):
        sizes = {
            size: api.post(path, params=WIFI | query, content=iter([MEGABYTE] * size), headers=RAW)
            for size in (most, most + 1)
        }
        assert sizes[most].status_code != 413 == sizes[most + 1].status_code
    assert api.post("/scan", json=WIFI | {"samples": "A" * (1 << 21)}).status_code == 413
    assert api.post("/scan", data=WIFI, files={"file": ("a.cf32", MEGABYTE * 3)}).status_code == 413

    body, settings = recording("lora", 0, 0, 24)
    for query in (settings, {name: value for name, value in settings.items() if name != "packet_samples"}):
        for path, options in (
            ("/identify", {}),
            ("/scan", {}),
            ("/scan", {"group": True}),
            ("/enroll", {"device_id": "a"}),
        ):
            assert api.send_samples(path, (body, query), **options).status_code == 413


def test_the_limit_on_bursts_holds_for_short_bodies_too(serve):
    api = serve(max_bursts=2, max_scan_bursts=3)
    for path, most in (("/identify", 2), ("/scan", 3)):
        replies = [api.send_samples(path, recording("wifi", 0, 0, count)) for count in (most, most + 1)]
        assert [reply.status_code for reply in replies] == [200, 413]


def test_an_archive_may_not_expand_past_the_body_limit(serve):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("a.sigmf-meta", '{"global": {"core:datatype": "cf32_le"}}')
        zipped.writestr("a.sigmf-data", MEGABYTE * 8)
    reply = serve(max_body_mb=1).post("/scan", data=WIFI, files={"file": ("a.sigmf.zip", archive.getvalue())})
    assert (reply.status_code, reply.json()["field"]) == (422, "body")


def test_long_requests_past_the_limit_are_refused_while_short_ones_go_on(serve):
    api = serve(max_long_requests=1)
    with begin(api, 10 << 20, sent=MEGABYTE):
        refusal = eventually(lambda: (reply := api.enrol(0, packets=1, force=True)).status_code == 429 and reply)
        assert refusal.headers["retry-after"] == "1"
        assert api.identify(0)["decision"] != "accept"
    eventually(lambda: api.enrol(1).status_code == 200)


def test_one_iteration_of_the_event_loop_is_one_batch_no_deeper_than_the_queue(tmp_path):
    config = Config(data_dir=tmp_path, queue_depth=3, provider="cpu")
    admin.prepare(config)
    worker, (body, settings) = Worker(config), recording("wifi", 0)
    origin = Origin("/identify", "test", "1", RadioSettings.parse(settings))

    def ask(sent):
        return worker.batcher.ask(origin, partial(Reader(Asking(origin.settings, 1)).read, Step([sent], last=True)))

    async def flood():
        admitted = [ask(sent) for sent in (body, body[:-1], body)]
        with pytest.raises(Busy) as refusal:
            ask(body)
        return refusal.value, await asyncio.gather(*admitted, return_exceptions=True)

    refusal, (first, bad, last) = asyncio.run(flood())
    assert (refusal.field, bad.field) == ("queue", "body")
    assert first == last
    assert b'rffi_batch_size_sum{protocol="wifi"} 2.0' in worker.metrics.render()


def test_stalled_clients_are_dropped_and_idle_ones_are_not(serve):
    api = serve(client_timeout_s=0.2)
    address = ("127.0.0.1", api.port)
    idle, silent, half_head, long_head = (socket.create_connection(address, timeout=30) for _ in range(4))
    idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
    half_head.sendall(b"POST /identify HTTP/1.1\r\nHost")
    long_head.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 70_000)
    assert long_head.recv(12) == b"HTTP/1.1 400"
    for connection in (silent, half_head, begin(api, 800, sent=bytes(80)), begin(api, 10 << 20, sent=MEGABYTE)):
        with connection, suppress(ConnectionResetError):
            assert connection.recv(1) == b""
    with idle, long_head:
        idle.recv(4096)
        idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
        assert idle.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize(
    "case", ["bzip2 zip that understates its size", "zip of annotations", "one-row CSV", "MATLAB name"]
)
def test_a_bomb_is_refused_with_its_cause(serve, case):
    name, cause, make = BOMBS[case]
    reply = serve().post("/scan", data=WIFI, files={"file": (name, make(16 << 20))})
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize("value", [b"[" * 500 + b"]" * 500, b'{"a":' * 50 + b"0" + b"}" * 50, b'"a",' * 99 + b"0"])
def test_json_is_refused_unparsed_when_it_holds_too_many_of_anything(serve, value):
    body = b'{"iq": [%b]}' % b",".join([value] * 3000)
    reply = serve().post("/identify", params=WIFI, content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 413
