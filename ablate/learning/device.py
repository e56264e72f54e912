"""Choosing the device, setting the process up for it, and calling functions on it."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ablate.errors import UsageError

_WARM_UP_CALLS = (
    3  # cuDNN, cuBLAS and autograd set themselves up in the first calls, which a graph cannot hold
)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise UsageError(f"device={name} is not possible. Choose from auto, cpu, cuda, cuda:1 and so on.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UsageError(f"device={name}, but torch sees {torch.cuda.device_count()} GPUs. Use device=auto.")
    return device


def set_up_process(device: torch.device, threads: int) -> None:
    torch.set_num_threads(1 if device.type == "cuda" else threads)
    # The optimiser's averages for idle units decay into the range where arithmetic is many times slower.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory, or every update pays page faults for its activations.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 512 << 20)
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for results that repeat
        torch.backends.cudnn.deterministic = True
        torch.backends.cudnn.allow_tf32 = False  # precision=fp32 means fp32
        torch.cuda.set_device(device.index or 0)


class DeviceCall:
    """A function of fixed-shape inputs. Fill `arrays` after `wait()`, then call.

    On a CPU the function reads those arrays themselves. On a GPU they are pinned and copied without blocking,
    and with `graph` the same function is captured once and replayed.
    """

    def __init__(
        self,
        function: Callable[..., Tensor],
        examples: Sequence[np.ndarray],
        device: torch.device,
        graph: bool = False,
    ) -> None:
        self._function, self._on_gpu = function, device.type == "cuda"
        self._host = [torch.from_numpy(example).clone() for example in examples]
        if self._on_gpu:
            self._host = [tensor.pin_memory() for tensor in self._host]
            self._copied = torch.cuda.Event()
        self.arrays = [tensor.numpy() for tensor in self._host]
        self._inputs = [tensor.to(device) for tensor in self._host]
        self._graph = torch.cuda.CUDAGraph() if graph and self._on_gpu else None
        self._calls = 0

    def wait(self) -> None:
        if self._on_gpu:
            self._copied.synchronize()

    def __call__(self) -> Tensor:
        """The result may be overwritten by the next call."""
        if self._on_gpu:
            for on_device, on_host in zip(self._inputs, self._host, strict=True):
                on_device.copy_(on_host, non_blocking=True)
            self._copied.record()
        self._calls += 1
        if self._graph is None or self._calls <= _WARM_UP_CALLS:
            return self._function(*self._inputs)
        if self._calls == _WARM_UP_CALLS + 1:
            with torch.cuda.graph(self._graph):
                self._result = self._function(*self._inputs)
        self._graph.replay()
        return self._result
