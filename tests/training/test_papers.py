"""The papers' classifiers, from simulated captures to a service."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from rffi import Client, Identifier
from rffi_inference.model import Model
from rffi_radio.simulator.dataset import write_dataset
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_store.bundle import WEIGHTS
from rffi_store.store import ModelStore
from rffi_training import jobs
from rffi_training.data.loading import Source
from rffi_training.networks.network import build_network
from rffi_training.recipe import load_recipe
from tests.service.conftest import serving
from tests.service.harness import ADMIN_KEY, Api, eventually, free_port
from tests.service.radios import heard, retuned

SMALL = ("simulation.calibration_fleets=6", "training.epochs=4", "network.channels=[4]", "network.blocks=1")


def trained(tmp_path, cache, protocol, *changes):
    """Return the recipe, and its bundle, which is active in tmp_path / "data"."""
    recipe = load_recipe(f"{protocol}-paper", [*SMALL, "network.embedding=8", "training.batch=8", *changes])
    write_dataset(tmp_path / "captures", usual_scene(protocol), range(4), range(2), 16)
    admin.active_bundle(tmp_path / "data", protocol)
    job = jobs.Job(Source(tmp_path / "captures"), cache)
    bundle = jobs.train(job, recipe, ModelStore(tmp_path / "data" / "models")).bundle
    return recipe, admin.promote(tmp_path / "data", bundle.name)


@pytest.mark.parametrize(("protocol", "keep_cfo"), [("wifi", "false"), ("wifi", "true"), ("lora", "false")])
def test_a_served_bundle_gives_the_classes_of_its_torch_model(tmp_path, cache, protocol, keep_cfo):
    recipe, bundle = trained(tmp_path, cache, protocol, f"front_end.keep_cfo={keep_cfo}")
    assert "retuned_eer" in bundle.manifest.held_out.figures  # which `--promote` needs
    network, front_end = build_network(recipe, 3).eval(), Model(bundle, "cpu").front_end
    with np.load(bundle.path / WEIGHTS) as weights:
        network.load_state_dict({name: torch.tensor(weights[name]) for name in weights})
    with serving(tmp_path / "data") as api, Client(f"http://127.0.0.1:{api.port}", ADMIN_KEY) as client:
        client.enroll("device-0", tmp_path / "captures/day-0/device-0.sigmf-meta")
        for device in range(4):
            sent, query = usual_scene(protocol).record(device, 2, 5), heard(protocol, 0, packets=1)[1]
            features = front_end.analyse(sent.samples.ravel(), sent.settings).features
            expected = network(torch.tensor(features)).softmax(1).detach().numpy()
            verdicts = [
                *client.scan(sent.samples, classify=True, **query),
                client.identify(sent.samples, classify=True, **query),
            ]
            for verdict, row in zip(verdicts, [*expected, expected.mean(0)], strict=True):
                label, probability = verdict.pop("classification").values()
                assert (label, probability) == (bundle.manifest.classes[row.argmax()], pytest.approx(row.max(), 1e-3))
            assert verdicts == [*client.scan(sent.samples, **query), client.identify(sent.samples, **query)]


def test_a_network_that_sees_the_offset_lends_a_retuned_stranger_no_evidence(tmp_path, cache):
    _, bundle = trained(tmp_path, cache, "wifi", "front_end.keep_cfo=true")
    with Identifier(tmp_path / "data") as identifier:
        for device in range(3):
            identifier.enroll(str(device), heard("wifi", device)[0], force=True, **heard("wifi", device)[1])
        model, sent = identifier.model("wifi"), usual_scene("wifi").record(5, 0, 4)
        bursts = model.front_end.analyse(sent.samples.ravel(), sent.settings)
        other = replace(bursts, features=-bursts.features)
        assert np.array_equal(*(model.fingerprint(one, sent.settings).rows for one in (bursts, other)))
        earlier = model.network_at(bursts, sent.settings.carrier_hz)  # what an earlier release has cached
        assert np.array_equal(model.from_cache(earlier.rows).rows, model.fingerprint(bursts, sent.settings).rows)
        victim_hz, accepted = usual_scene("wifi").record(0, 0, 24).cfo_hz.mean(), []
        for stranger in range(10, 30):
            by_hz = victim_hz - usual_scene("wifi").record(stranger, 0, 4).cfo_hz.mean()
            body, query = retuned(heard("wifi", stranger, packets=4), by_hz)
            accepted += [one["device_id"] == "0" for one in identifier.scan(body, **query)]
    assert np.mean(accepted) <= 0.05
    assert bundle.manifest.front_end.keep_cfo


def test_one_command_goes_from_simulated_captures_to_a_service_that_classifies_them(tmp_path):
    port, changes = free_port(), [part for change in (*SMALL, "training.batch=8") for part in ("--set", change)]
    command = [sys.executable, "-m", "rffi", "paper", "wifi-paper", "--devices=2", "--packets=20", f"--port={port}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RFFI_")}
    start = {"cwd": tmp_path, "env": environment, "text": True}
    with subprocess.Popen([*command, *changes], stdout=subprocess.PIPE, **start) as process, Api(port) as api:
        try:
            eventually(lambda: process.poll() is not None or api.status("/readyz") == 200, 600)
            suggested = next(line for line in process.stdout if "--classify" in line).split()
            said = subprocess.check_output([sys.executable, "-m", *suggested], **start)
        finally:
            process.terminate()
    assert said.startswith("accept device-0")
    assert re.search(r"^classification: device-[01] ", said, re.M)  # so short a training is near chance
    again = subprocess.run(command, capture_output=True, **start)
    assert (again.returncode, "has devices" in again.stderr) == (1, True)
