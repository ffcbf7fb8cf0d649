from dataclasses import replace

import numpy as np
import pytest
import torch

from rffi_inference.sessions import CpuGraph
from rffi_store.bundle import EMBEDDING, FRAME, HEAD, starter
from rffi_training.export import check_parity, export, load_embedders
from rffi_training.learning import learn
from rffi_training.networks.kan import KANLinear
from rffi_training.networks.network import build_network
from rffi_training.objectives import Classify
from rffi_training.recipe import load_recipe
from rffi_training.trainer import Lesson, fit

WIFI_KERNELS = ["front_end.representation=kernels", "front_end.protocol=wifi"]
SMALL_PAPER = [*WIFI_KERNELS, "network.channels=[4,8]", "network.blocks=1", "network.embedding=8", "training.batch=32"]
FROM_SCRATCH = ["training.from_starter=false", "training.learning_rate=0.004", "training.batch=72"]


def same_weights(one, other):
    return all(torch.equal(a, b) for a, b in zip(one.state_dict().values(), other.state_dict().values(), strict=True))


def without_frames(table):
    bursts = table.bursts
    return replace(table, bursts=replace(bursts, frames=0 * bursts.frames, framed=np.zeros(len(table), bool)))


def test_an_interrupted_run_resumes_to_the_same_weights(kernels, tmp_path):
    recipe, rows = (
        load_recipe("wifi-paper", [*SMALL_PAPER, "training.epochs=4"]),
        np.arange(len(kernels)),
    )
    classify = Classify(kernels, rows, kernels.device, 32)

    def run(checkpoint, seed=0, steps_before_interruption=np.inf):
        steps = []

        def objective(network, random):
            if len(steps) >= steps_before_interruption:
                raise KeyboardInterrupt
            steps.append(None)
            return classify(network, random)

        torch.manual_seed(0)
        network = build_network(recipe, 6)
        lesson = Lesson([objective], kernels.bursts.features, kernels.device, rows, rows[::5])
        return network, fit(network, lesson, recipe.training, seed, checkpoint), len(steps)

    whole, history, steps = run(None)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run.checkpoint", steps_before_interruption=steps // 2 + 1)
    resumed, resumed_history, resumed_steps = run(tmp_path / "run.checkpoint")
    assert (resumed_history, resumed_steps) == (history, steps // 2)
    assert same_weights(whole, resumed)
    assert not same_weights(whole, run(None, seed=1)[0])


def test_training_stops_once_the_validation_accuracy_stalls(kernels):
    changes = ["network.channels=[2,2]", "network.embedding=16", "training.learning_rate=0.01", "training.patience=3"]
    history = learn(load_recipe("lora-paper", [*changes, *WIFI_KERNELS]), kernels, np.arange(len(kernels))).history
    accuracies = [epoch.validation_accuracy for epoch in history]
    assert len(history) == np.argmax(accuracies) + 1 + 3
    assert max(accuracies) > 0.5


@pytest.mark.parametrize(("name", "changes"), [("wifi-paper", SMALL_PAPER), ("lora-paper", WIFI_KERNELS)])
def test_the_export_matches_torch_at_any_batch_size_or_is_refused(kernels, name, changes):
    network = learn(load_recipe(name, [*changes, "training.epochs=3"]), kernels, np.arange(len(kernels))).network
    features = np.array(kernels.bursts.features[:9])
    files = export(network, features[:4])
    assert FRAME not in files
    for batch in (features[:1], features):
        logits = CpuGraph(files[HEAD])(CpuGraph(files[EMBEDDING])(batch))
        np.testing.assert_allclose(logits, network(torch.tensor(batch)).detach(), atol=1e-4)
    next(network.embedder.parameters()).data.add_(1)
    with pytest.raises(ValueError, match="differs from the trained network"):
        check_parity(files, {EMBEDDING: network.embedder}, features)


@pytest.mark.parametrize("trunk", ["resnet", "complex", "linear"])
def test_both_networks_learn_from_scratch_and_their_graphs_match_torch(fleet, trunk):
    changes = ["training.epochs=3", "training.steps=8", "training.grid_update_epochs=2", f"network.trunk={trunk}"]
    network, _, history, _ = learn(load_recipe("wifi", [*FROM_SCRATCH, *changes]), fleet, np.arange(len(fleet)))
    assert history[-1].loss < 0.8 * history[0].loss
    features, frames = np.array(fleet.bursts.features[:9]), fleet.bursts.frames[fleet.bursts.framed][:9]
    files = export(network, features[:4], frames[:4])
    for name, module, inputs in (
        (EMBEDDING, network.embedder, features),
        (FRAME, network.frame_embedder, frames),
        (HEAD, network.head, network.embed(features, np.arange(9)).numpy()),
    ):
        for batch in (inputs[:1], inputs):
            expected = module(torch.tensor(batch)).detach()
            np.testing.assert_allclose(CpuGraph(files[name])(batch), expected, rtol=1e-3, atol=1e-3)


def test_preambles_alone_leave_the_starters_frame_network_as_it_was(fleet):
    recipe = load_recipe("wifi", ["training.epochs=2", "training.steps=2", "training.grid_update_epochs=1"])
    trained, first = learn(recipe, without_frames(fleet), np.arange(len(fleet))).network, build_network(recipe, 6)
    load_embedders(first, starter("wifi"))
    assert same_weights(trained.frame_embedder, first.frame_embedder)
    assert not same_weights(trained.embedder, first.embedder)


def test_from_scratch_on_preambles_the_frame_network_needs_simulated_frames(fleet):
    recipe = load_recipe("wifi", [*FROM_SCRATCH, "training.epochs=1", "training.steps=1"])
    preambles, rows = without_frames(fleet), np.arange(len(fleet))
    with pytest.raises(ValueError, match="rehearsal_fleets above 0"):
        learn(recipe, preambles, rows)
    embedder = learn(recipe, preambles, rows, rehearsal=fleet).network.frame_embedder
    scaled, _ = embedder.inputs(torch.tensor(fleet.bursts.frames[fleet.bursts.framed]))
    assert scaled.abs().mean(0).median() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("wify", "training.epochs=1", "neither a file nor one of"),
        ("wifi", "training.epoch=1", "training.epoch: is not known"),
        ("wifi", "epochs=1", "looks like training.epochs=3"),
        ("wifi", "training.patience=2", "takes no training.patience"),
        ("wifi", "front_end.representation=kernels", "rehearsal_fleets, need the `frame` representation"),
        ("wifi-paper", "network.trunk=linear", "need the `frame` representation"),
    ],
)
def test_a_faulty_recipe_is_named(name, change, cause):
    with pytest.raises(ValueError, match=cause):
        load_recipe(name, [change])


def test_the_starters_weights_fit_only_their_own_network(fleet):
    with pytest.raises(ValueError, match="from_starter=false"):
        learn(load_recipe("wifi", ["network.embedding=9"]), fleet, np.arange(len(fleet)))


def test_training_logs_the_share_of_kan_inputs_outside_the_grid(kernels, capsys):
    layer = KANLinear(1, 1)  # its grid starts on [-1, 1]
    assert layer.outside_grid(torch.tensor([[-1.1], [-0.9], [0.9], [1.1]])).ravel().tolist() == [1, 0, 0, 1]
    recipe = load_recipe("wifi-paper", [*SMALL_PAPER, "training.epochs=1"])
    [epoch] = learn(recipe, kernels, np.arange(len(kernels))).history
    assert f"{epoch.outside_grid:.1%} of KAN inputs outside the grid" in capsys.readouterr().err
    assert 0 <= epoch.outside_grid < 1
