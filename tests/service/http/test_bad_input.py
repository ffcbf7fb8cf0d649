"""Bad input gets a 4xx that names the cause, or an inconclusive verdict; it is never accepted or stored."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rffi_radio.samples import FORMATS, encode
from tests.service.harness import RAW, recording

WIFI = {"protocol": "wifi", "sample_rate": 20e6}
CALLS = [("/identify", {}), ("/verify", {"device_id": "radio-0"}), ("/scan", {}), ("/enroll", {"device_id": "bad"})]
NOISE = np.random.default_rng(0).standard_normal(4000).astype(np.float32).tobytes()
LONG_NOISE = NOISE * 200
NAN = np.float32("nan").tobytes() * 2


def raw(body, **changes):
    return {"content": body, "headers": RAW, "params": {k: v for k, v in (WIFI | changes).items() if v is not None}}


REFUSED = {
    "empty": (raw(b""), 422, "body"),
    "odd length": (raw(NOISE[:-3]), 422, "body"),
    "long, odd length": (raw(LONG_NOISE[:-3]), 422, "body"),
    "NaN": (raw(NAN * 2000), 422, "datatype"),
    "long, NaN throughout its end": (raw(LONG_NOISE + (NAN + NOISE[:8]) * 5000), 422, "datatype"),
    "integers as floats": (raw(np.arange(-32000, 32000, 8, dtype="<i2").tobytes()), 422, "datatype"),
    "unknown datatype": (raw(NOISE, datatype="cf16"), 422, "datatype"),
    "slow rate": (raw(NOISE, sample_rate=10e6), 422, "sample_rate"),
    "huge rate": (raw(NOISE, sample_rate=1e15), 422, "sample_rate"),
    "endless query": (raw(NOISE, receiver="a" * 3000), 422, "query"),
    "no protocol": (raw(NOISE, protocol=None), 422, "protocol"),
    "misspelt setting": (raw(NOISE, reciever="a"), 422, "reciever"),
    "setting twice": (raw(NOISE, protocol=["wifi", "lora"]), 422, "protocol"),
    "curl's default type": (
        raw(NOISE) | {"headers": {"content-type": "application/x-www-form-urlencoded"}},
        415,
        "Content-Type",
    ),
    "compressed": (raw(NOISE) | {"headers": {"content-encoding": "gzip"}}, 415, "Content-Encoding"),
    "broken JSON": ({"content": b'{"iq": [', "headers": {"content-type": "application/json"}}, 422, "body"),
    "JSON without samples": ({"json": WIFI}, 422, "body"),
    "not base64": ({"json": WIFI | {"samples": "@@@@"}}, 422, "samples"),
    "ragged pairs": ({"json": WIFI | {"iq": [[1, 2, 3], [4]]}}, 422, "iq"),
    "text pairs": ({"json": WIFI | {"iq": [["1", "2"]]}}, 422, "iq"),
    "query against JSON": ({"json": WIFI | {"iq": [[1, 2]]}, "params": {"sample_rate": 4e7}}, 422, "sample_rate"),
    "broken form": (
        {"content": b"--x\r\n?", "headers": {"content-type": "multipart/form-data; boundary=x"}},
        422,
        "body",
    ),
    "file with no name": ({"files": {"file": ("..", NOISE)}, "data": WIFI}, 422, "file"),
    "damaged file": ({"files": {"file": ("a.wav", NOISE)}, "data": WIFI}, 422, "body"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_field(fleet, case):
    request, status, field = REFUSED[case]
    for path, query in CALLS:
        reply = fleet.post(path, **(request | {"params": request.get("params", {}) | query}))
        problem = reply.json()
        assert (reply.status_code, problem["status"], problem["field"]) == (status, status, field), (path, problem)
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.headers["x-request-id"] == problem["request_id"]
        assert "rffi-upload" not in reply.text
    assert fleet.get("/devices/bad").status_code == 404


@pytest.mark.parametrize("body", [NOISE, LONG_NOISE, bytes(8), bytes(80_000)], ids=len)
def test_noise_and_silence_hold_no_burst(fleet, body):
    verdict = fleet.send_samples("/identify", (body, WIFI)).json()
    assert (verdict["decision"], verdict["reason"], verdict["confidence"]) == ("inconclusive", "no_burst", None)
    assert fleet.send_samples("/scan", (body, WIFI)).json() == {"verdicts": []}
    assert fleet.send_samples("/scan", (body, WIFI), group=True).json() == {"verdicts": []}
    assert fleet.send_samples("/enroll", (body, WIFI), device_id="bad").status_code == 422
    assert fleet.get("/devices/bad").status_code == 404


@pytest.mark.parametrize("device_id", ["", "..", "a b", "a/b", "é", "a\n", "x" * 129])
def test_a_device_id_is_a_plain_name(fleet, device_id):
    assert fleet.enrol(9, device_id=device_id).json()["field"] == "device_id"


def test_other_routes_refuse_with_problem_documents(fleet):
    assert fleet.get("/nowhere").json()["status"] == 404
    assert (fleet.get("/identify").status_code, fleet.get("/identify").headers["allow"]) == (405, "POST")
    assert fleet.get("/devices", params={"limit": 0}).json()["field"] == "limit"
    assert fleet.patch("/devices/radio-0", json={"revoke": True}).json()["field"] == "revoke"
    assert fleet.patch("/devices/radio-0", content=bytes(1 << 20)).status_code == 413
    assert fleet.post("/enrol", content=bytes(1 << 20)).status_code == 404
    assert fleet.patch("/devices/radio-0", data={'{"revoked":true}': ""}).json()["field"] == "Content-Type"
    assert "letters, digits" in fleet.get("/devices/front door").json()["detail"]


def test_a_bandwidth_may_be_written_like_any_frequency(fleet):
    body, settings = recording("lora", 0, 0, 1)
    assert fleet.send_samples("/identify", (body, settings | {"bandwidth": "125e3"})).status_code == 200


@st.composite
def signals_with_no_packet(draw):
    """Noise, tones, steps, pulses and arbitrary bytes, under arbitrary valid settings."""
    protocol, datatype = draw(st.sampled_from(["wifi", "lora"])), draw(st.sampled_from(list(FORMATS)))
    query = {"protocol": protocol, "datatype": datatype}
    query["sample_rate"] = (20e6 if protocol == "wifi" else 125e3) * draw(st.sampled_from([1, 1.25, 2, 4.8, 8, 19.2]))
    if protocol == "lora":
        query |= {
            "spreading_factor": draw(st.integers(7, 12)),
            "segment": draw(st.sampled_from(["preamble", "header"])),
        }
    count, rng = draw(st.integers(1, 40_000)), np.random.default_rng(draw(st.integers(0, 2**32)))
    if count >= 256 and draw(st.booleans()):
        query["packet_samples"], count = count // 2, count // 2 * 2
    time, noise = np.arange(count), rng.standard_normal(2 * count).view(complex)
    tone = np.exp(2j * np.pi * rng.uniform(-0.5, 0.5) * time)
    signals = [noise, tone, tone + noise / 30, noise * (time > count // 2), time % 16 == 0, np.ones(count)]
    body = encode(
        draw(st.sampled_from(range(len(signals))).map(signals.__getitem__)) * 10.0 ** draw(st.integers(-30, 8)),
        datatype,
    )
    return (rng.bytes(len(body)) if draw(st.integers(0, 9)) == 0 else body), query


@settings(max_examples=int(os.environ.get("RFFI_EXAMPLES", 100)), derandomize=True, deadline=None)
@given(sent=signals_with_no_packet())
def test_nothing_without_a_packet_is_accepted_or_breaks_the_service(fleet, sent):
    reply = fleet.send_samples("/identify", sent)
    assert reply.status_code == 422 or reply.raise_for_status().json()["decision"] != "accept"
