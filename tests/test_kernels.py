"""The compiled network against its definition, run by autograd."""

import os
import subprocess
import sys
from functools import partial
from math import prod

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from running import ROOT

from ablate.kernels.network import CompiledNetwork
from ablate.kernels.vectors import WIDTH
from ablate.networks.definition import QNetwork
from ablate.networks.geometry import Architecture
from ablate.networks.network import Definition, Network


def passes(network, states, noise, slope, seeds):
    """The outputs, and the last member's gradients."""
    weights, gradients = network.zeros(len(seeds)), network.zeros(len(seeds))
    for own, seed in zip(weights, seeds, strict=True):
        network.load(own, network.definition.initial(seed))
    outputs = network.forward(weights, states, noise, learning=True)
    network.backward((outputs * slope).sum(), gradients)
    assert torch.equal(outputs, network.forward(weights, states, noise))
    return {"outputs": outputs[-1].detach()} | network.export(gradients[-1])


def compare(architecture, states, sparse=False):
    (runs, batch, _), random, pixels = (
        states.shape,
        torch.Generator().manual_seed(0),
        states.dtype == torch.uint8,
    )
    module = QNetwork(architecture)
    definition = Definition(
        partial(QNetwork, architecture), module.initial, architecture.shape, 1 / 255 if pixels else 1.0
    )
    noise = torch.randn(runs, architecture.noise_size, generator=random) if architecture.noisy else None
    slope = torch.randn(runs, batch, architecture.outputs, generator=random)
    expected = passes(Network(definition, torch.device("cpu")), states, noise, slope, range(runs))
    found = passes(CompiledNetwork(definition, pixels, sparse), states, noise, slope, range(runs))
    for name, values in expected.items():
        assert (found[name] - values).norm() <= 1e-3 * values.norm() + 1e-5, name
    last = [None if tensor is None else tensor[-1:] for tensor in (states, noise, slope)]
    alone = passes(CompiledNetwork(definition, pixels, sparse), *last, [runs - 1])
    assert all(torch.equal(alone[name], values) for name, values in found.items())


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(13, 30), st.integers(13, 30)),
    convs=st.lists(st.tuples(st.integers(3, 70), st.integers(1, 4), st.integers(1, 3)), max_size=2),
    hidden=st.lists(st.integers(3, 150), max_size=2),
    outputs=st.integers(1, 70),
    size=st.tuples(st.integers(1, 3), st.integers(1, 19)),
    switches=st.tuples(st.booleans(), st.booleans()),
    pixels=st.booleans(),
)
def test_any_architecture(shape, convs, hidden, outputs, size, switches, pixels):
    values = np.random.default_rng(0).integers(0, 256, (*size, 3 + prod(shape)), np.uint8)
    states = torch.from_numpy(values if pixels else np.float32(values / 255 - 0.5))[:, :, 3:]
    compare(Architecture(shape, outputs, convs, hidden, *switches), states)


@settings(max_examples=25)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(37, 50), st.sampled_from([40, 48])),
    first=st.tuples(st.integers(3, 33), st.sampled_from([4, 8]), st.sampled_from([4, 8])),
    later=st.lists(st.tuples(st.integers(3, 20), st.integers(1, 2), st.integers(1, 2)), max_size=2),
    lit=st.sampled_from([0, 0.001, 0.01, 1]),
    norm=st.booleans(),
)
def test_repeated_patches_are_computed_once_with_the_same_result(shape, first, later, lit, norm):
    random, size = np.random.default_rng(0), (2, 5, prod(shape))
    background = random.integers(0, 2, size[2]) * 128 * (lit > 0)
    states = np.where(random.random(size) < lit, random.integers(0, 3, size) * 64, background)
    compare(Architecture(shape, 3, [first, *later], [8], norm), torch.from_numpy(states.astype(np.uint8)))


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 10), st.integers(9, 13), st.integers(9, 13)),
    convs=st.lists(st.tuples(st.integers(3, 35), st.integers(1, 3), st.integers(1, 3)), max_size=2),
    hidden=st.lists(st.integers(3, 40), max_size=1),
    batch=st.sampled_from([32, 9, 35, 8, 1]),
    lit=st.sampled_from([0, 0.03, 1]),
    switches=st.tuples(st.booleans(), st.booleans()),
)
def test_a_small_board_is_computed_position_by_position_with_the_same_result(
    shape, convs, hidden, batch, lit, switches
):
    random, size = np.random.default_rng(0), (2, batch, prod(shape))
    states = (random.random(size) < lit) * random.integers(1, 256, size, np.uint8)
    compare(Architecture(shape, 6, convs, hidden, *switches), torch.from_numpy(states), sparse=True)


def test_one_bit_of_any_pixel_tells_two_patches_apart():
    architecture = Architecture((2, 8, 8), 1, [(16, 8, 4)])
    for bit in (1, 128):
        states = (bit * torch.eye(129, 128)).to(torch.uint8)[None]
        compare(architecture, states)
        compare(Architecture((2, 8, 8), 1, [(16, 3, 1)], [20]), states, sparse=True)


# AVX-512 that is named and then withdrawn gives the code for its vectors, in instructions that AVX2 can run.
FEATURES = {16: "+avx512f,-avx512f,+avx,+avx2,+fma", 8: "+avx,+avx2,+fma", 4: ""}


@pytest.mark.parametrize("width", sorted(FEATURES.keys() - {WIDTH}))
def test_processors_with_other_vectors(width):
    if width > WIDTH == 4:
        pytest.skip("this processor lacks AVX2")
    script = (
        f"from test_kernels import *; assert WIDTH == {width}; "
        "states = torch.randint(2, (2, 19, 3 * 24 * 24), dtype=torch.uint8) * 255; "
        "compare(Architecture((3, 24, 24), 7, [(19, 8, 4), (33, 2, 1)], [70], True, True), states); "
        "compare(Architecture((3, 24, 24), 7, [(19, 3, 2)], [70]), states, sparse=True)"
    )
    forced = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": FEATURES[width]}
    paths = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    seeded = f"import torch; torch.manual_seed(0); {script}"
    subprocess.run(
        [sys.executable, "-c", seeded], env=os.environ | forced | {"PYTHONPATH": paths}, check=True
    )
