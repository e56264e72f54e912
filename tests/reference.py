"""One run's update as the papers print it: a transition at a time, in float64, sharing no code with ablate."""

import math

import numpy as np
import torch
from running import cohort_of
from torch.nn import functional

from ablate.learning.build import build_learner
from ablate.learning.transition import Transition
from ablate.networks.geometry import Architecture
from ablate.sweeps.prepare import spec_of

CPU = torch.device("cpu")


def network(weights, state, config, noise=None):
    """[actions, atoms] for one state."""
    x, strides = state[None], iter(stride for _, _, stride in config.q.convs)
    for name in (
        key.removesuffix(".weight") for key in weights if key.endswith(".weight") and "norm" not in key
    ):
        w, b = weights[f"{name}.weight"], weights[f"{name}.bias"]
        if name.startswith("conv"):
            x = functional.conv2d(x, w, b, next(strides))
        else:
            if noise is not None:
                units, inputs = w.shape
                f_in, f_out, noise = noise[:inputs], noise[inputs : inputs + units], noise[inputs + units :]
                w = w + weights[f"{name}.weight_sigma"] * f_out[:, None] * f_in
                b = b + weights[f"{name}.bias_sigma"] * f_out
            x = x.reshape(1, -1) @ w.T + b
        if f"{name}_norm.weight" in weights:
            gain, bias = (
                weights[f"{name}_norm.{k}"].view(-1, *[1] * (x.ndim - 2)) for k in ("weight", "bias")
            )
            x = (x - x.mean(1, keepdim=True)) / (
                x.var(1, correction=0, keepdim=True) + 1e-5
            ).sqrt() * gain + bias
        x = x if name == "output" else x.relu()
    x = x.view(-1, config.head.atoms or 1)
    return x[0] + x[1:] - x[1:].mean(0) if config.dueling.name == "on" else x


def huber(error):
    return torch.where(error.abs() < 1, error**2 / 2, error.abs() - 0.5)


class Reference:
    def __init__(self, config, weights):
        self.config, self.updates = config, 0
        self.online = {name: w.double().requires_grad_() for name, w in weights.items()}
        frozen = {name: w.detach().clone() for name, w in self.online.items()}
        self.target = self.online if config.target.name == "off" else frozen
        parameters = list(self.online.values())
        if config.optimizer.cls:
            self.optimizer = getattr(torch.optim, config.optimizer.cls.split(".")[-1])(
                parameters, config.lr, **config.optimizer.options
            )
        elif config.optimizer.name == "adam":
            self.optimizer = torch.optim.Adam(parameters, config.lr, eps=config.adam.eps)
        elif config.optimizer.name == "sgd":
            self.optimizer = torch.optim.SGD(parameters, config.lr, config.sgd.momentum)
        elif config.env.name == "minatar":
            self.optimizer = torch.optim.RMSprop(parameters, config.lr, alpha=0.95, eps=0.01, centered=True)
        else:
            self.optimizer = PaperRMSProp(parameters, config.lr)
        if config.head.name == "categorical":
            self.z = torch.linspace(config.head.v_min, config.head.v_max, config.head.atoms).double()

    def q(self, outputs, legal):
        q = outputs.softmax(1) @ self.z if self.config.head.name == "categorical" else outputs.mean(1)
        return q[legal]

    def loss(self, state, action, reward, discount, next_state, legal, next_legal, noise):
        config, head = self.config, self.config.head.name
        predicted = network(self.online, state, config, noise[0])[action]
        with torch.set_grad_enabled(config.target.gradient):
            following = network(self.target, next_state, config, noise[1])
            chooser = (
                network(self.online, next_state, config, noise[2])
                if config.double.name == "on"
                else following
            )
            choosing, following = self.q(chooser, next_legal), following[next_legal]
            policy, entropy = functional.one_hot(choosing.argmax(), len(choosing)).double(), 0
            if config.munchausen.name == "on":
                alpha, tau = config.munchausen.alpha, config.munchausen.tau
                now = self.q(network(self.target, state, config, noise[1]), legal)
                log_policy = now[legal[:action].sum()] - tau * (now / tau).logsumexp(0)
                reward = reward + alpha * log_policy.clip(-1, 0)
                policy = (choosing / tau).softmax(0)
                entropy = tau * (choosing / tau).logsumexp(0) - policy @ choosing
            if head == "categorical":
                label = self.projected(reward + discount * (self.z + entropy), policy @ following.softmax(1))
            else:
                label = reward + discount * (policy @ following + entropy)
        if head == "categorical":
            return -(label * predicted.softmax(0).log()).sum()
        if head == "quantile":
            levels = [(i + 0.5) / len(predicted) for i in range(len(predicted))]
            errors = [label - quantile for quantile in predicted]
            return sum(
                ((t - (u < 0).double()).abs() * huber(u)).mean() for t, u in zip(levels, errors, strict=True)
            )
        return (huber(label - predicted) if config.loss == "huber" else (label - predicted) ** 2).sum()

    def projected(self, returns, probabilities):
        """Equation 7 of Bellemare et al."""
        distances = (returns.clip(self.z[0], self.z[-1]) - self.z[:, None]).abs()
        return (1 - distances / (self.z[1] - self.z[0])).clip(0, 1) @ probabilities

    def update(self, batch, noise):
        config, spec = self.config, spec_of(self.config)
        shape = (-1, *spec.stack_shape(config.history))
        states, next_states = (
            (s.double() * spec.scale).reshape(shape) for s in (batch.state, batch.next_state)
        )
        masks = [torch.ones(len(states), spec.actions, dtype=bool) if m is None else m for m in batch[-2:]]
        noise = [None] * 3 if noise is None else noise.double()
        each = zip(states, batch.action, batch.reward, batch.discount, next_states, *masks, strict=True)
        losses = torch.stack([self.loss(*transition, noise) for transition in each])
        for parameter in self.online.values():
            parameter.grad = None
        getattr(batch.weight * losses, config.loss_reduction)().backward()
        if config.grad_clip:
            torch.nn.utils.clip_grad_norm_(self.online.values(), config.grad_clip)
        if config.lr_schedule == "linear":
            planned = (config.steps - config.learn_start) // config.update_every
            self.optimizer.param_groups[0]["lr"] = config.lr * (1 - self.updates / planned)
        self.optimizer.step()
        self.updates += 1
        if config.target.name == "soft":
            for name, w in self.online.items():
                self.target[name] = (1 - config.target.tau) * self.target[
                    name
                ] + config.target.tau * w.detach()
        return losses.mean().item()


class PaperRMSProp:
    def __init__(self, parameters, lr):
        self.param_groups = [{"lr": lr}]
        self.state = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]

    def step(self):
        for p, g, n in self.state:
            g.copy_(0.95 * g + 0.05 * p.grad)
            n.copy_(0.95 * n + 0.05 * p.grad**2)
            p.data -= self.param_groups[0]["lr"] * p.grad / (n - g**2 + 0.01).sqrt()


def random_batch(members, random, masked=False):
    """With the noise that goes with it."""
    config, spec = members[0], spec_of(members[0])
    size = (len(members), config.samples_per_update)
    shape = (2, *size, config.history * math.prod(spec.shape))
    # A large image is mostly background, so that its patches repeat.
    pixels = random.integers(0, round(1 / spec.scale) + 1, shape) * (random.random(shape) < 0.3)
    pixels *= random.random(shape) < (0.01 if spec.is_large else 1)
    state, next_state = (pixels if spec.is_image else random.normal(size=shape)).astype(spec.dtype)
    action = random.integers(spec.actions, size=size)
    legal = (random.random((2, *size, spec.actions)) < 0.5) | (np.arange(spec.actions) == action[..., None])
    reward, discount, weight = np.float32(
        [
            random.normal(0, 1.5, size),
            config.gamma * (random.random(size) < 0.8),
            random.uniform(0.2, 1, size),
        ]
    )
    arrays = (state, action, reward, discount, next_state, weight, *(legal if masked else ()))
    noise = random.normal(size=(len(members), 3, Architecture.of(config, spec).noise_size)).astype(np.float32)
    return Transition(*map(torch.from_numpy, arrays)), torch.from_numpy(noise) if noise.size else None


def each(function, batch, noise):
    apply = lambda tensor: None if tensor is None else function(tensor)  # noqa: E731
    return Transition(*map(apply, batch)), apply(noise)


def compare_with_reference(line, tolerance, device=CPU, masked=False):
    """`tolerance` is on each tensor's change over three updates, relative to the size of that change."""
    members, random = cohort_of(line), np.random.default_rng(0)
    learner = build_learner(members, spec_of(members[0]), device)
    first = [learner.online.state_dict(index) for index in range(len(members))]
    references = [Reference(member, weights) for member, weights in zip(members, first, strict=True)]
    losses = np.zeros(len(members))
    for _ in range(3):
        inputs = random_batch(members, random, masked)
        losses += [one.update(*each(lambda t, i=i: t[i], *inputs)) for i, one in enumerate(references)]
        learner.update(*each(lambda tensor: tensor.to(device), *inputs))
    np.testing.assert_allclose(learner.loss_totals(), losses, rtol=tolerance)
    for index, reference in enumerate(references):
        for name, ours in learner.online.state_dict(index).items():
            change = (reference.online[name] - first[index][name]).norm()
            assert change > 0, name
            rounding = 2e-7 * ours.norm()  # of float32 itself, which shows where a change is tiny
            assert (ours - reference.online[name]).norm() < tolerance * change + rounding, name
