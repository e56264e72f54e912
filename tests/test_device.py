"""What can be checked of the GPU path without a GPU."""

import gc
import weakref

import pytest
import torch
from running import cohort_of, train
from test_update import RAINBOW

from ablate.errors import UsageError
from ablate.learning import acting, agent, device
from ablate.sweeps.prepare import spec_of


def chosen(line):
    (config,) = cohort_of(line)
    device._first_card_or_cpu.cache_clear()
    try:
        return device.choose_device(config, spec_of(config)).type
    finally:
        device._first_card_or_cpu.cache_clear()


@pytest.fixture
def listed_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this card works")
def test_a_card_that_is_listed_but_cannot_be_used_gives_the_cpu_and_one_line(listed_card, capsys):
    assert chosen("env=atari device=auto") == "cpu"
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Training on the CPU, as torch cannot use GPU 0 (")
    with pytest.raises(UsageError, match="device=cuda, but torch cannot use GPU 0"):
        chosen("device=cuda")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("env=gym", "cpu"),
        ("env=minatar", "cpu"),
        ("env=atari q=linear", "cpu"),
        ("env=atari replay=off", "cuda"),
    ],
)
def test_small_networks_stay_on_the_cpu(listed_card, monkeypatch, line, expected):
    monkeypatch.setattr(device, "why_no_gpu", lambda: None)
    assert chosen(f"{line} device=auto") == expected


def test_what_would_be_a_jobs_graphs_is_freed_without_the_collector(tmp_path, monkeypatch):
    calls = []

    def watched(*arguments, real=agent.fastest_call):
        calls.append(weakref.ref(call := real(*arguments)))
        return call

    train(tmp_path / "first", RAINBOW)  # compiling leaves frames of its own behind
    monkeypatch.setattr(agent, "fastest_call", watched)
    monkeypatch.setattr(acting, "fastest_call", watched)
    gc.disable()
    try:
        train(tmp_path / "second", RAINBOW)
        assert len(calls) > 3 and not any(call() for call in calls)
    finally:
        gc.enable()
