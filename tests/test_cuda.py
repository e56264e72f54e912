"""The GPU path. `make test-cuda` runs this file and the GPU benchmark."""

import gc

import pytest
import torch
from breaking import members_in, outcome, stop_at
from reference import compare_with_reference
from running import rows, same_weights, train
from test_update import PARTS, RAINBOW

from ablate.launching.job import run_job
from ablate.learning.device import set_up_process

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")

ATARI = "env=atari env.max_episode_steps=40 steps=150"
CELLS = [
    "seed=[0,1]",
    "env=gym replay=off target=off actors=4 q.norm=layer seed=[0,1]",
    "env=minatar replay=prioritized double=on",
    "head=quantile munchausen=on target=soft explore=boltzmann grad_clip=1 lr_schedule=linear optimizer=sgd",
    f"{ATARI} seed=[0,1] threads=4",
    f"{ATARI} precision=bf16",
    f"{ATARI} {RAINBOW} seed=[0,1]",
]


@pytest.mark.parametrize("line", ["", "env=atari", "env=atari q=linear", "env=gym", *PARTS])
def test_the_update_is_the_papers(line):
    set_up_process(torch.device("cuda"), 1)
    rate = "" if "env=" in line else "lr=0.02"
    compare_with_reference(f"batch_size=6 {rate} {line} seed=[0,1]", 5e-3, torch.device("cuda"), masked=True)


@pytest.mark.parametrize("line", CELLS)
def test_a_run_repeats_and_a_graph_changes_nothing(tmp_path, line):
    gc.set_threshold(1)  # a graph that was left to the collector would be freed during the next capture
    try:
        first, again, captured, captured_again = (
            train(tmp_path / str(number), f"{line} device=cuda cuda_graph={number >= 2}")[-1]
            for number in range(4)
        )
    finally:
        gc.set_threshold(700)
    assert all(same_weights(first, other) for other in (again, captured, captured_again))
    assert rows(first) == rows(captured)


@pytest.mark.parametrize("graph", [False, True])
@pytest.mark.parametrize("line", ["optimizer=adam", RAINBOW])
def test_a_run_resumes_exactly(tmp_path, line, graph):
    line = f"{line} seed=[0,1] device=cuda cuda_graph={graph}"
    unbroken, broken = members_in(tmp_path / "unbroken", line), members_in(tmp_path / "broken", line)
    stop_at(broken, 300)
    assert (run_job(unbroken).error, run_job(broken).error) == (None, None)
    assert outcome(unbroken[1]) == outcome(broken[1])
