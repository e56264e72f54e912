"""Choosing the device, setting the process up for it, and calling functions on it."""

import ctypes
import os
import platform
import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.errors import UsageError, cause
from ablate.learning.placement import wants_a_gpu
from ablate.progress import say


def choose_device(config: Config, spec: Spec) -> torch.device:
    name = config.device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise UsageError(f"device={name} is not possible. Choose from auto, cpu, cuda, cuda:1 and so on.")
    if name == "auto":
        if not wants_a_gpu(config, spec) or not torch.cuda.device_count():
            return torch.device("cpu")
        return _first_card_or_cpu()
    if name != "cpu" and (reason := why_no_gpu(torch.device(name).index or 0)):
        raise UsageError(f"device={name}, but {reason}. Use device=auto.")
    return torch.device(name)


@cache
def _first_card_or_cpu() -> torch.device:
    if reason := why_no_gpu():
        say(f"Training on the CPU, as {reason}.", error=True)
    return torch.device("cpu" if reason else "cuda")


def why_no_gpu(index: int = 0) -> str | None:
    """Tries a real kernel: torch also lists cards that its build or the driver cannot use."""
    if index >= (count := torch.cuda.device_count()):
        return f"torch sees {count} GPUs"
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for results that repeat; read at first use
    try:
        ones = torch.ones(8, 8, device=f"cuda:{index}")
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot use GPU {index} ({cause(error)})"
    return None


def take_device(config: Config, spec: Spec, threads: int) -> torch.device:
    """Choose the device, and set this process up to train on it."""
    device = choose_device(config, spec)
    set_up_process(device, threads, bool(config.q.cls))
    return device


def set_up_process(device: torch.device, threads: int, own_network: bool = False) -> None:
    # Only a user's network gives torch enough to share out, and its threads may change the rounding.
    torch.set_num_threads(threads if own_network and device.type == "cpu" else 1)
    # The optimiser's averages for idle units decay into the range where arithmetic is many times slower.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory, or every update pays page faults for its activations.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 512 << 20)
    if device.type == "cuda":
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        torch.backends.cudnn.allow_tf32 = False  # precision=fp32 means fp32
        torch.cuda.set_device(device.index or 0)


class Staging:
    """Inputs of fixed shapes: `wait()`, fill `arrays`, `send()`, and `tensors` have them on the device.

    On a CPU they are the same memory. For a GPU the arrays are pinned, and copied without blocking.
    """

    def __init__(self, examples: Sequence[np.ndarray], device: torch.device) -> None:
        self._host = [torch.from_numpy(np.array(example, order="C")).clone() for example in examples]
        self._copied = None
        if device.type == "cuda":
            self._host, self._copied = [tensor.pin_memory() for tensor in self._host], torch.cuda.Event()
        self.arrays = [tensor.numpy() for tensor in self._host]
        self.tensors = [tensor.to(device) for tensor in self._host]

    def wait(self) -> None:
        if self._copied is not None:
            self._copied.synchronize()

    def send(self) -> None:
        if self._copied is not None:
            for on_device, on_host in zip(self.tensors, self._host, strict=True):
                on_device.copy_(on_host, non_blocking=True)
            self._copied.record()
