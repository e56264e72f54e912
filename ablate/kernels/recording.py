"""A CUDA graph's counterpart on the CPU: a function's tensor operations are recorded once and then repeated.

With small networks, most of an update's time would go to Python, to views and to autograd's bookkeeping. What
is repeated is only the arithmetic that the plain code asked for, on the same tensors.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_under_way: ContextVar["_Recorder | None"] = ContextVar("recorder", default=None)


class Recorded:
    """A function of fixed tensors that reads no value back."""

    def __init__(self, function: Callable[[], Tensor]) -> None:
        self._function, self._recorder = function, _Recorder()
        self._result: Tensor | None = None

    def __call__(self) -> Tensor:
        """The result is overwritten by the next call."""
        if self._result is not None:
            for step in self._recorder.steps:
                step()
            return self._result
        token = _under_way.set(self._recorder)
        try:
            with self._recorder:
                self._result = self._function().detach()
        finally:
            _under_way.reset(token)
        return self._result


def run(function: Callable[..., None], *arguments: Any, using: Any = ()) -> None:
    """Call what torch cannot see, so that a recording repeats it. `using` holds the memory that it works on."""
    function(*arguments)
    if recorder := _under_way.get():
        recorder.steps.append(partial(function, *arguments))
        recorder.kept.append(using)


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Callable[[], Any]] = []
        self.kept: list[Any] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend a second on importing it

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operation(*args, **(kwargs := kwargs or {}))
        results = list(result) if isinstance(result, list | tuple) else [result]
        assert all(isinstance(each, Tensor) for each in results), f"{operation} reads a value back"
        args, kwargs = _plain(args), {name: _plain(value) for name, value in kwargs.items()}
        if operation._schema.is_mutable:
            self.steps.append(partial(operation.op, *args, **kwargs))
        elif not (_is_view(results[0], args) or operation is torch.ops.aten.empty.memory_format):
            writing, names, known = _writing_form(operation)
            given = {name: value for name, value in kwargs.items() if name in known}
            self.steps.append(
                partial(writing, *args, **given, **dict(zip(names, _plain(results), strict=True)))
            )
        return result


def _plain(value: Any) -> Any:
    """The same memory, without autograd."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.data if isinstance(value, Tensor) else value


def _is_view(result: Tensor, args: list[Any]) -> bool:
    return isinstance(args[0], Tensor) and result.untyped_storage() is args[0].untyped_storage()


@cache
def _writing_form(operation: Any) -> tuple[Any, list[str], set[str]]:
    """The overload that writes into given tensors, the names of those, and the names of all its arguments."""

    def positional(overload: Any) -> list[str]:
        return [str(argument.type) for argument in overload._schema.arguments if not argument.kwarg_only]

    for name in operation.overloadpacket.overloads():
        overload = getattr(operation.overloadpacket, name)
        arguments = overload._schema.arguments
        if (outs := [each.name for each in arguments if each.is_out]) and positional(overload) == positional(
            operation
        ):
            return overload.op, outs, {each.name for each in arguments}
    raise NotImplementedError(f"{operation} cannot write into a given tensor")
