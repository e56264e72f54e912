"""The update against the papers' formulas, in reference.py, and against values worked out by hand."""

import numpy as np
import pytest
import torch
from reference import CPU, compare_with_reference, each, random_batch
from running import cohort_of

from ablate.kernels.batched import BatchedNetwork
from ablate.learning import build
from ablate.learning.build import build_learner
from ablate.learning.transition import Transition
from ablate.optimizers.optimizer import Optimizer
from ablate.sweeps.prepare import spec_of

RAINBOW = "double=on replay=prioritized dueling=on n_step=3 head=categorical explore=noisy"


@pytest.mark.parametrize("q", ["conv", "linear", "mlp"])
@pytest.mark.parametrize("target", ["on", "off"])
@pytest.mark.parametrize("replay", ["on", "off"])
def test_every_cell_of_the_paper(replay, target, q):
    compare_with_reference(
        f"replay={replay} target={target} q={q} batch_size=9 seed=[0,1] lr=[1e-3,4e-3]", 1e-3
    )


@pytest.mark.parametrize(
    "line",
    [
        "env=atari batch_size=5",
        "env=atari replay=off target=off seed=[0,1]",
        "env=atari q=linear batch_size=9",
        "env=atari q=linear replay=off update_every=1",
        "env=atari batch_size=2 history=1 double=on q.norm=layer",
        f"env=atari batch_size=2 {RAINBOW}",
        "env=minatar lr=1e-2 seed=[0,1]",
        "env=minatar lr=1e-2 replay=off target=off game=seaquest",
        "env=minatar lr=1e-2 q=linear",
        "env=gym seed=[0,1,2] batch_size=16",
        "env=lineworld history=3",
        "loss=mse optimizer=adam history=2 q.convs=[[4,3,2],[5,2,1]] q.hidden=[7,9]",
    ],
)
def test_other_games_and_networks(line):
    compare_with_reference(line, 5e-3)


PARTS = [
    "double=on",
    "double=on target=off",
    "target=off target.gradient=true",
    "target=off target.gradient=true double=on",
    "target=soft target.tau=0.3",
    "q.norm=layer",
    "dueling=on",
    "head=categorical",
    "head=categorical head.atoms=5 head.v_min=-0.5 head.v_max=3 double=on dueling=on",
    "head=quantile",
    "head=quantile head.atoms=3 double=on dueling=on loss_reduction=mean",
    "explore=noisy",
    "explore=noisy double=on target=off q=linear",
    "munchausen=on",
    "munchausen=on munchausen.tau=1 target=off target.gradient=true",
    "munchausen=on munchausen.tau=0.5 double=on head=quantile",
    "munchausen=on munchausen.tau=0.5 head=categorical",
    "grad_clip=0.1 optimizer=sgd lr=0.5",
    "grad_clip=1000 optimizer=sgd",
    "lr_schedule=linear steps=16 learn_start=0",
    RAINBOW,
]


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("line", PARTS)
def test_each_part(line, masked):
    compare_with_reference(f"batch_size=6 lr=0.02 {line} seed=[0,1]", 2e-3, masked=masked)


@pytest.mark.parametrize("line", [*PARTS[::4], "optimizer=adam q.norm=layer lr_schedule=linear steps=1020"])
def test_the_path_of_a_gpu_on_the_cpu(line, monkeypatch):
    monkeypatch.setattr(
        build, "fastest_network", lambda definition, _, device, threads: BatchedNetwork(definition, device)
    )
    monkeypatch.setattr(
        build, "fastest_optimizer", lambda members, online, threads: Optimizer(members, online)
    )
    compare_with_reference(f"batch_size=6 lr=0.02 {line} seed=[0,1]", 2e-3)


@pytest.mark.parametrize(
    "line",
    ["env=atari q.init=paper batch_size=4", "seed=[0,1]", "env=minatar lr=1e-2 replay=off q.norm=layer"],
)
def test_bf16_agrees_as_far_as_its_rounding_allows(line):
    compare_with_reference(f"{line} precision=bf16", 0.25)
    with pytest.raises(AssertionError):
        compare_with_reference(f"{line} precision=bf16", 1e-4)


@pytest.mark.parametrize(
    "line", [*PARTS, "env=atari precision=bf16 q.norm=layer", f"env=atari {RAINBOW}", "env=gym"]
)
def test_the_update_has_fixed_shapes_and_reads_nothing_back(line):
    """On the meta device, tensors have no values: reading one, or a shape that depends on one, raises."""
    members, meta = cohort_of(f"batch_size=2 {line} seed=[0,1]"), torch.device("meta")
    learner = build_learner(members, spec_of(members[0]), meta)
    inputs = random_batch(members, np.random.default_rng(0), masked=True)
    drawn = torch.get_rng_state()
    errors = learner.update(*each(lambda tensor: tensor.to(meta), *inputs))
    assert (errors.device, errors.shape) == (meta, (2, 2))
    assert torch.equal(drawn, torch.get_rng_state())


def one_state_learner(line, target_values, online_values):
    """A linear Q-function of a zero input, so that its biases are its values."""
    members = cohort_of(f"env=lineworld q=linear batch_size=1 {line}")
    learner = build_learner(members, spec_of(members[0]), CPU)
    for q, values in ((learner.target.q, target_values), (learner.online, online_values)):
        q.network.load(
            q.weights[0], {"output.weight": torch.zeros(2, 1), "output.bias": torch.tensor(values)}
        )
    return learner


def label(learner, discount=0.9):
    """Of reward 1, worked back from the error of one update."""
    before, one = learner.online.state_dict(0)["output.bias"][0].item(), torch.ones(1, 1)
    state = torch.zeros(1, 1, 1)
    return before + learner.update(Transition(state, 0 * one.long(), one, discount * one, state, one)).item()


def test_the_target_network_holds_labels_still():
    learner = one_state_learner("lr=0.5", [2.0, 4.0], [3.0, 6.0])
    assert [label(learner), label(learner)] == pytest.approx([4.6, 4.6])


def test_without_it_labels_follow_the_online_weights():
    assert label(one_state_learner("target=off", [2.0, 4.0], [3.0, 6.0])) == pytest.approx(6.4)


def test_a_soft_target_moves_after_each_update():
    learner = one_state_learner("target=soft target.tau=0.25", [2.0, 4.0], [3.0, 6.0])
    assert [label(learner), label(learner)] == pytest.approx([4.6, 1 + 0.9 * 4.5])


def test_double_dqn_values_the_online_choice_with_the_target_network():
    assert label(one_state_learner("double=on", [2.0, 4.0], [6.0, 3.0])) == pytest.approx(1 + 0.9 * 2)


def test_munchausens_label_is_the_papers():
    learner = one_state_learner("munchausen=on munchausen.tau=1", [0.0, np.log(3).item()], [0.0, 0.0])
    assert label(learner) == pytest.approx(1 + 0.9 * max(-1, np.log(1 / 4)) + 0.9 * np.log(4))


def test_only_a_terminal_stops_the_bootstrap():
    learner = one_state_learner("", [10.0, 0.0], [0.0, 0.0])
    assert [label(learner), label(learner, discount=0.0)] == pytest.approx([10, 1])


def test_the_first_rmsprop_step_is_the_papers():
    learner = one_state_learner("optimizer=rmsprop loss=huber lr=2.5e-4", [0.0, 0.0], [0.0, 0.0])
    one, state = torch.ones(1, 1), torch.zeros(1, 1, 1)
    learner.update(Transition(state, 0 * one.long(), -0.01 * one, 0 * one, state, one))
    assert learner.online.state_dict(0)["output.bias"][0].item() == pytest.approx(-2.4994e-5, rel=1e-5)
