"""The update against a plain torch module, autograd and the rules as the papers print them."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from running import cohort_of
from torch import nn

from ablate.envs.game import Spec
from ablate.learning.agent import build_learner
from ablate.learning.optimizers import Optimizer
from ablate.networks.layered import Layered
from ablate.networks.weights import Weights
from ablate.sweeps.prepare import spec_of

CPU = torch.device("cpu")


def plain_module(exported, convs):
    """What anyone would write in torch, holding the same weights."""
    layers, strides = [], iter(stride for _, _, stride in convs)
    for name in (key.removesuffix(".weight") for key in exported if key.endswith(".weight")):
        weight = exported[f"{name}.weight"]
        if name.startswith("conv"):
            layer = nn.Conv2d(weight.shape[1], weight.shape[0], weight.shape[2], next(strides))
        else:
            layers.append(nn.Flatten())
            layer = nn.Linear(weight.shape[1], weight.shape[0])
        layer.load_state_dict({"weight": weight, "bias": exported[f"{name}.bias"]})
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers[:-1]).double()


class PaperRMSProp:
    def __init__(self, parameters, lr):
        self.lr, self.state = lr, [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]

    def step(self):
        for p, g, n in self.state:
            g.copy_(0.95 * g + 0.05 * p.grad)
            n.copy_(0.95 * n + 0.05 * p.grad**2)
            p.data -= self.lr * p.grad / (n - g**2 + 0.01).sqrt()


class Reference:
    def __init__(self, config, exported):
        self.config, self.online = config, plain_module(exported, config.q.convs)
        self.target = copy.deepcopy(self.online) if config.target.name == "on" else self.online
        parameters = list(self.online.parameters())
        if config.optimizer.name == "adam":
            self.optimizer = torch.optim.Adam(parameters, config.lr)
        elif config.env.name == "minatar":
            self.optimizer = torch.optim.RMSprop(parameters, config.lr, alpha=0.95, eps=0.01, centered=True)
        else:
            self.optimizer = PaperRMSProp(parameters, config.lr)

    def update(self, frames, actions, rewards, continues, weights):
        config, spec = self.config, spec_of(self.config)
        shape = (len(frames), *spec.stack_shape(config.history))
        pixels = frames.double() * spec.scale
        states, next_states = pixels[:, :-1].reshape(shape), pixels[:, 1:].reshape(shape)
        rows = torch.arange(len(frames))
        chooser = self.online if config.double.name == "on" else self.target
        labels = (
            rewards
            + config.gamma * continues * self.target(next_states)[rows, chooser(next_states).argmax(1)]
        )
        loss = nn.functional.huber_loss if config.loss == "huber" else nn.functional.mse_loss
        losses = loss(
            self.online(states)[rows, actions],
            labels if config.target.gradient else labels.detach(),
            reduction="none",
        )
        self.online.zero_grad()
        getattr(weights * losses, config.loss_reduction)().backward()
        self.optimizer.step()
        return losses.mean().item()


def random_batch(members, random):
    config, spec = members[0], spec_of(members[0])
    size = (len(members), config.samples_per_update)
    frames = (*size, config.history + 1, np.prod(spec.shape))
    pixels = random.integers(0, round(1 / spec.scale) + 1, frames) * (random.random(frames) < 0.3)
    arrays = (
        (pixels if spec.is_image else random.normal(size=frames)).astype(spec.dtype),
        random.integers(spec.actions, size=size),
        random.normal(0, 1.5, size).astype(np.float32),
        (random.random(size) < 0.8).astype(np.float32),
        random.uniform(0.2, 1, size).astype(np.float32),
    )
    return [torch.from_numpy(array) for array in arrays]


def compare_with_autograd(line, tolerance, device=CPU):
    """`tolerance` is on each tensor's change over three updates, relative to the size of that change."""
    members, random = cohort_of(line), np.random.default_rng(0)
    learner = build_learner(members, spec_of(members[0]), device)
    first = [learner.network.export(learner.online, index) for index in range(len(members))]
    references = [Reference(member, weights) for member, weights in zip(members, first, strict=True)]
    losses = np.zeros(len(members))
    for _ in range(3):
        batch = random_batch(members, random)
        losses += [each.update(*(part[i] for part in batch)) for i, each in enumerate(references)]
        learner.update(*(part.to(device) for part in batch))
    assert learner.take_losses() == pytest.approx(losses, rel=tolerance)
    for index, reference in enumerate(references):
        ours = learner.network.export(learner.online, index)
        for name, expected in zip(ours, reference.online.parameters(), strict=True):
            change = (expected - first[index][name]).norm()
            assert change > 0
            assert (ours[name] - expected).norm() < tolerance * change, name


@pytest.mark.parametrize("q", ["conv", "linear", "mlp"])
@pytest.mark.parametrize("target", ["on", "off"])
@pytest.mark.parametrize("replay", ["on", "off"])
def test_every_cell_agrees_with_autograd(replay, target, q):
    compare_with_autograd(f"replay={replay} target={target} q={q} seed=[0,1] lr=[1e-3,4e-3]", 1e-3)


@pytest.mark.parametrize(
    "line",
    [
        "env=atari batch_size=8",
        "env=atari replay=off target=off seed=[0,1]",
        "env=atari q=linear",
        "env=atari q=linear replay=off update_every=1",
        "env=atari batch_size=2 history=1 double=on",
        "env=minatar lr=1e-2 seed=[0,1]",
        "env=minatar lr=1e-2 replay=off target=off game=seaquest",
        "env=minatar lr=1e-2 q=linear",
        "env=gym seed=[0,1,2]",
        "env=lineworld history=3",
        "double=on lr=0.02",
        "double=on target=off",
        "target=off target.gradient=true",
        "target=off target.gradient=true double=on",
        "loss=mse optimizer=adam history=2 q.convs=[[4,3,2],[5,2,1]] q.hidden=[7,9]",
    ],
)
def test_other_games_and_settings_agree_with_autograd(line):
    compare_with_autograd(line, 5e-3)


@pytest.mark.parametrize("line", ["env=atari batch_size=4", "seed=[0,1]", "env=minatar lr=1e-2 replay=off"])
def test_bf16_agrees_as_far_as_its_rounding_allows(line):
    compare_with_autograd(f"{line} precision=bf16", 0.25)


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(13, 48), st.integers(13, 48)),
    convs=st.lists(st.tuples(st.integers(1, 17), st.integers(1, 4), st.integers(1, 3)), max_size=2),
    hidden=st.lists(st.integers(1, 20), max_size=2),
    runs=st.integers(1, 3),
    batch=st.integers(1, 9),
    sparse=st.booleans(),
)
def test_any_architecture_has_autograds_values_and_gradients(shape, convs, hidden, runs, batch, sparse):
    network, random = Layered(shape, 1 / 255, 3, convs, hidden, CPU, sparse=sparse), np.random.default_rng(0)
    weights, gradients = Weights(network.shapes, runs, CPU), Weights(network.shapes, runs, CPU)
    for member in range(runs):
        network.load(weights, member, network.initial(member))
    states = torch.from_numpy(random.integers(0, 256, (runs, batch, *shape), np.uint8))
    slope, tape = torch.from_numpy(random.normal(size=(runs, batch, 3)).astype(np.float32)), []
    q = network.forward(weights, network.inputs.states(states.flatten(2)), tape)
    network.backward(weights, tape, slope, gradients)
    for member in range(runs):
        module = plain_module(network.initial(member), convs)
        expected = module(states[member].double() / 255)
        expected.backward(slope[member].double())
        assert torch.allclose(q[member].double(), expected, atol=1e-5)
        for ours, theirs in zip(network.export(gradients, member).values(), module.parameters(), strict=True):
            assert torch.allclose(ours.double(), theirs.grad, atol=1e-4)


@pytest.mark.parametrize("compiled", [True, False])
def test_first_rmsprop_step_is_the_papers(compiled):
    weights = Weights({"w": (1,)}, 1, CPU)
    optimizer = Optimizer(cohort_of()[0], [2.5e-4], weights, compiled)
    optimizer.gradients.flat[0] = 0.01
    optimizer.step()
    assert weights.flat[0].item() == pytest.approx(-2.4994e-5, rel=1e-5)


@pytest.mark.parametrize("rule", ["rmsprop", "adam"])
def test_the_optimisers_gpu_form_equals_its_cpu_form(rule):
    config, results = cohort_of(f"optimizer={rule}")[0], []
    for compiled in (True, False):
        weights, random = Weights({"a": (3, 5), "b": (7,)}, 2, CPU), torch.Generator().manual_seed(0)
        optimizer = Optimizer(config, [1e-2, 1e-3], weights, compiled)
        for _ in range(5):
            for gradient in optimizer.gradients.tensors.values():
                gradient.normal_(generator=random)
            optimizer.step()
        results.append(weights.flat)
    assert results[0].abs().max() > 1e-2
    assert torch.allclose(*results, atol=1e-7)


def one_state_learner(line, target_values, online_values):
    """A linear Q-function of a zero input, so that its biases are its values."""
    members = cohort_of(f"env=lineworld q=linear batch_size=1 {line}")
    learner = build_learner(members, Spec((1,), "float32", ("a", "b")), CPU)
    for weights, values in ((learner.target, target_values), (learner.online, online_values)):
        exported = {"output.weight": torch.zeros(2, 1), "output.bias": torch.tensor(values)}
        learner.network.load(weights, 0, exported)
    return learner


def label(learner, continues=1.0):
    """Of reward 1 with gamma 0.9, worked back from the error of one update."""
    before = learner.network.export(learner.online, 0)["output.bias"][0].item()
    one = torch.ones(1, 1)
    error = learner.update(torch.zeros(1, 1, 2, 1), torch.zeros(1, 1).long(), one, continues * one, one)
    return before - error.item()


def test_the_target_network_holds_labels_still():
    learner = one_state_learner("lr=0.5", [2.0, 4.0], [3.0, 6.0])
    assert [label(learner), label(learner)] == pytest.approx([4.6, 4.6])


def test_without_it_labels_follow_the_online_weights():
    assert label(one_state_learner("target=off", [2.0, 4.0], [3.0, 6.0])) == pytest.approx(6.4)


def test_double_dqn_values_the_online_choice_with_the_target_network():
    assert label(one_state_learner("double=on", [2.0, 4.0], [6.0, 3.0])) == pytest.approx(1 + 0.9 * 2)


def test_only_a_terminal_stops_the_bootstrap():
    learner = one_state_learner("", [10.0, 0.0], [0.0, 0.0])
    assert [label(learner), label(learner, continues=0.0)] == pytest.approx([10, 1])


@pytest.mark.parametrize("line", ["env=atari", "env=atari q=linear", "env=atari precision=bf16", "env=catch"])
def test_white_is_one_when_acting_and_when_learning(line):
    (config,) = cohort_of(line)
    spec = spec_of(config)
    inputs = build_learner([config], spec, CPU).network.inputs
    frames = torch.full((1, 2, config.history + 1, int(np.prod(spec.shape))), 255, dtype=torch.uint8)
    for seen in (inputs.states(frames[:, :, 1:].flatten(2).contiguous()), *inputs.transitions(frames)):
        assert seen.unique().tolist() == [1.0]


@pytest.mark.parametrize(
    "line",
    [
        "env=atari",
        "env=atari precision=bf16 double=on",
        "env=atari q=linear replay=off target=off",
        "env=minatar",
        "env=gym target=off target.gradient=true",
    ],
)
def test_the_update_has_fixed_shapes_and_reads_nothing_back(line):
    """On the meta device, tensors have no values: reading one, or a shape that depends on one, raises."""
    members, meta = cohort_of(f"{line} seed=[0,1]"), torch.device("meta")
    learner = build_learner(members, spec_of(members[0]), meta)
    errors = learner.update(*(part.to(meta) for part in random_batch(members, np.random.default_rng(0))))
    assert (errors.device, errors.shape) == (meta, (2, members[0].samples_per_update))


def test_compiled_loops_round_to_bf16_as_torch_does():
    members = cohort_of("env=atari precision=bf16 batch_size=2")
    learner = build_learner(members, spec_of(members[0]), CPU)
    batch = random_batch(members, np.random.default_rng(0))
    learner.update(*batch)
    assert torch.equal(learner.online.rounded_flat, learner.online.flat.bfloat16())
    seen = learner.network.inputs.transitions(batch[0])[0]
    assert torch.equal(seen.view(2, -1, 4), (batch[0][0, :, :4].mT * np.float32(1 / 255)).bfloat16())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("values", [10, 5000])
def test_float_frames_of_any_size_split_into_states_and_next_states(values, dtype):
    frames = torch.rand(1, 3, 2, values, generator=torch.Generator().manual_seed(0))
    states, next_states = Layered((values,), 1.0, 2, (), (4,), CPU, dtype).inputs.transitions(frames)
    assert torch.equal(states, frames[:, :, 0].to(dtype))
    assert torch.equal(next_states, frames[:, :, 1].to(dtype))
