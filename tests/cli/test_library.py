import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import rffi
from rffi import sources
from rffi_radio.samples import encode
from rffi_radio.simulator.dataset import write_recording
from rffi_radio.simulator.scene import usual_scene

DOCS = Path(__file__).parents[2] / "docs"


def record(protocol, device, day, packets):
    scene = usual_scene(protocol)
    sent = scene.record(device, day, packets, scene.address(device))
    return sent.body(), sent.settings.model_dump(exclude_defaults=True, warnings=False)


def outcome(call, *arguments, sent, **options):
    """The answer, less what is new every time; or the words of the refusal."""
    try:
        answer = call(*arguments, sent[0], **sent[1], **options)
    except ValueError as error:
        return str(error).removeprefix("body: ").split(": remove")[0]
    return json.loads(re.sub(r'"enrolment_id": "\w+", |/starter|/1(?=")', "", json.dumps(answer)))


def a_days_work(judge, protocol):
    scene, heard = usual_scene(protocol), lambda *which: record(protocol, *which)
    for device in range(3):
        yield outcome(judge.enroll, f"radio-{device}", sent=heard(device, 0, 20), address=scene.address(device))
    yield outcome(judge.enroll, "radio-0", sent=heard(0, 0, 20), address=scene.address(0))  # replayed
    yield outcome(judge.enroll, "radio-0", sent=heard(0, 0, 20))  # all copies
    yield outcome(judge.enroll, "radio-0", sent=heard(1, 2, 20))  # another's radio
    yield outcome(judge.enroll, "radio-9", sent=heard(9, 0, 20), address=scene.address(0))
    yield outcome(judge.enroll, "radio-9", sent=heard(9, 0, 20), replace=True)
    yield outcome(judge.enroll, "few", sent=heard(7, 0, 4))
    yield outcome(judge.enroll, "radio-2", sent=heard(8, 0, 20), replace=True)
    for sender in (0, 2, 5, 8):
        yield outcome(judge.identify, sent=heard(sender, 1, 2), classify=True)
        yield outcome(judge.verify, "radio-0", sent=heard(sender, 1, 1), captured_at="2026-03-01T09:30:00Z")
        yield outcome(judge.scan, sent=heard(sender, 1, 2), decode=True)
    yield outcome(judge.scan, sent=heard(1, 1, 6), group=True, classify=True)
    yield outcome(judge.identify, sent=(bytes(8 * 4000), {"protocol": protocol, "sample_rate": 20e6}), classify=True)


@pytest.mark.parametrize("protocol", ["wifi", "lora"])
def test_an_identifier_answers_as_the_service_does(client, tmp_path, protocol):
    expected = list(a_days_work(client, protocol))
    assert [one["replayed"] for one in expected[:5]] == [False, False, False, True, False]
    assert all(isinstance(refusal, str) for refusal in expected[5:8])
    assert (expected[8]["state"], expected[9]["replaced"], expected[10]["device_id"]) == ("pending", True, "radio-0")
    assert expected[-1]["classification"] is None
    for folder in (None, tmp_path / "data"):
        with rffi.Identifier(folder) as identifier:
            assert list(a_days_work(identifier, protocol)) == expected


def test_a_long_capture_is_cut_and_judged_alike(client, monkeypatch):
    identifier, enrolment = rffi.Identifier(), record("wifi", 0, 0, 20)
    monkeypatch.setattr(sources, "WHOLE_BYTES", 1000)
    answers = []
    for judge in (client, identifier):
        judge.enroll("door", enrolment[0], address=usual_scene("wifi").address(0), **enrolment[1])
        answers.append(outcome(judge.scan, sent=record("wifi", 0, 1, 5), decode=True, classify=True))
    assert answers[0] == answers[1]
    assert [(one["claimed_device"], "classification" in one) for one in answers[1]] == [("door", True)] * 5


def test_a_folder_is_shared_with_its_running_service(client, _shared_service, run, tmp_path):
    folder, (body, settings) = _shared_service.config.data_dir, record("wifi", 0, 0, 20)
    write_recording(tmp_path / "probe", usual_scene("wifi").record(0, 0, 4), "door", "day")
    probe = tmp_path / "probe.sigmf-meta"
    with rffi.Identifier(folder) as identifier:
        identifier.enroll("door", body, **settings)
        assert client.identify(probe)["device_id"] == "door"
        [offline] = run("identify", probe, "--offline", "--classify", "--data-dir", folder, "--json").lines
        assert offline == client.identify(probe, classify=True)
        client.update_device("door", revoked=True)
        assert identifier.identify(probe)["reason"] == "revoked"
    assert "classification: " in run("identify", probe, "--classify").stdout
    with pytest.raises(ValueError, match="not an rffi data folder"):
        run("identify", probe, "--offline", "--data-dir", tmp_path / "mistyped")
    assert not (tmp_path / "mistyped").exists()


def test_bad_input_is_refused_and_enrols_nothing():
    identifier, (body, settings) = rffi.Identifier(), record("wifi", 0, 0, 20)
    for name, options in (("a/b", {}), ("a", {"address": "door"}), ("a", {"group": -1})):
        with pytest.raises(ValueError, match=r"device id|MAC address|group"):
            identifier.enroll(name, body, **settings, **options)
    with pytest.raises(ValueError, match="captured_at"):
        identifier.enroll("a", body, **settings, captured_at="2999-01-01T00:00:00Z")
    with pytest.raises(ValueError, match="NaN"):
        identifier.identify(np.full(500, np.nan, np.complex64), protocol="wifi", sample_rate=20e6)
    with pytest.raises(ValueError, match="stranger_accept_rate"):
        rffi.Identifier(stranger_accept_rate=1)
    assert identifier.identify(body, **settings)["candidates"] == []


def test_the_library_loads_no_torch_and_no_server():
    script = "import sys, rffi; from rffi import *; rffi.Identifier().model('wifi'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"torch", "fastapi", "sqlalchemy"} & set(loaded)


def test_the_manuals_examples_run():
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "library.md").read_text(), re.S)), {})


def test_the_notebook_runs_and_draws_each_stage(tmp_path):
    notebook = nbformat.read(DOCS / "walkthrough.ipynb", 4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    _, *stages = ([output.get("data", {}) for output in cell.outputs] for cell in notebook.cells if "outputs" in cell)
    assert [any("image/png" in data for data in outputs) for outputs in stages] == [True] * 7
    assert any("'device_id': 'device-2'" in data.get("text/plain", "") for data in stages[-1])


def test_grouping_reads_the_addresses_after_a_lost_byte():
    scene = usual_scene("lora")
    sent = scene.record(0, 0, 6, scene.address(0))
    spaced = np.pad(sent.samples, ((0, 0), (8000, 0))) + 0.003 * np.random.default_rng(0).standard_normal(
        (6, 2 * (8000 + sent.samples.shape[1]))
    ).view(complex)
    data, lost = encode(spaced, "cu8"), 2 * (2 * spaced.shape[1] + 2000)
    settings = {"protocol": "lora", "sample_rate": 1e6, "datatype": "cu8"}
    verdicts = rffi.Identifier().scan(data[:lost] + data[lost + 1 :] + b"\x80", group=True, decode=True, **settings)
    assert [verdict["claimed_address"] for verdict in verdicts] == [scene.address(0)] * 6
