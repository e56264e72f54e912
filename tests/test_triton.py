"""The GPU's kernels, run on the CPU by Triton's interpreter."""

import sys
from importlib.util import find_spec

import pytest
from reference import compare_with_reference
from running import command

from ablate.learning import build

pytestmark = pytest.mark.skipif(
    not find_spec("triton"), reason="Triton comes only with torch's GPU builds for Linux"
)


@pytest.mark.parametrize(
    "line",
    [
        # Filters that are no multiple of their stride, and pixels that no patch reaches.
        "history=2 q.convs=[[4,2,1],[5,3,2]] q.hidden=[7] optimizer=adam lr_schedule=linear",
        "q.convs=[[3,1,1],[4,4,2]] q.hidden=[] q.norm=layer explore=noisy optimizer=sgd",
        "env=minatar q=linear",  # a sum that is cut into parts
    ],
)
def test_the_update_is_the_papers(line, tmp_path, monkeypatch):
    """In a process of its own, since Triton reads the variable when it is imported."""
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    done = command(line, tmp_path, "test_triton")
    assert (done.returncode, done.stdout) == (0, "agrees\n"), done.stderr


if __name__ == "__main__":
    from ablate.kernels.gpu.layers import AsProducts
    from ablate.kernels.gpu.network import BatchedNetwork
    from ablate.kernels.gpu.optimizer import FusedOptimizer

    build.fastest_network = lambda definition, _, device, threads: BatchedNetwork(
        definition, device, AsProducts
    )
    build.fastest_optimizer = lambda members, online, threads: FusedOptimizer(members, online)
    compare_with_reference(f"batch_size=3 lr=0.02 {' '.join(sys.argv[1:])} seed=[0,1]", 2e-3)
    print("agrees")
