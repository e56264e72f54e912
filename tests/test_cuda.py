"""The GPU path. `make test-cuda` runs this file and the GPU benchmark."""

import pytest
import torch
from reference import compare_with_reference
from running import rows, same_weights, train

from ablate.learning.device import set_up_process
from ablate.replay.memory import Memory

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")

CELLS = [
    "seed=[0,1]",
    "env=gym replay=off target=off seed=[0,1]",
    "env=minatar replay=prioritized double=on",
    "env=atari env.max_episode_steps=40 seed=[0,1] threads=4",
    "env=atari env.max_episode_steps=40 precision=bf16",
]


@pytest.mark.parametrize(
    "line", ["seed=[0,1]", "env=atari batch_size=8", "env=atari q=linear", "env=gym double=on"]
)
def test_the_update_agrees_with_autograd(line):
    set_up_process(torch.device("cuda"), 1)
    compare_with_reference(line, 5e-3, torch.device("cuda"))


@pytest.mark.parametrize("line", CELLS)
def test_a_run_repeats_and_a_graph_changes_nothing(tmp_path, line):
    first, again, captured = (
        train(tmp_path / name, f"{line} device=cuda cuda_graph={name == 'graph'}")[-1]
        for name in ("first", "again", "graph")
    )
    assert same_weights(first, again) and same_weights(first, captured)
    assert rows(first) == rows(captured)


@pytest.mark.parametrize("graph", [False, True])
def test_a_run_resumes_exactly(tmp_path, monkeypatch, graph):
    line = f"seed=[0,1] optimizer=adam device=cuda cuda_graph={graph} checkpoint.every_s=0.01"
    unbroken = train(tmp_path / "unbroken", line)

    def add(self, outcome, legal, real=Memory.add):
        if self.count == 300:
            raise RuntimeError("a power cut")
        real(self, outcome, legal)

    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="a power cut"):
        patch.setattr(Memory, "add", add)
        train(tmp_path / "broken", line)
    assert all(map(same_weights, unbroken, train(tmp_path / "broken", line)))
