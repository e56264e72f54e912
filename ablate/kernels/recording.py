"""A CUDA graph's counterpart on the CPU: a function's tensor operations are recorded once and then repeated.

With small networks, most of an update's time would go to Python, to views and to autograd's bookkeeping. What
is repeated is only the arithmetic that the plain code asked for, on the same tensors.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_under_way: ContextVar[_Recorder | None] = ContextVar("recorder", default=None)
_aten = torch.ops.aten
_FILLS = (_aten.ones_like.default, _aten.new_zeros.default)  # with which autograd begins its gradients


class _Step(NamedTuple):
    call: Callable[[], Any]
    uses: Any  # tensors, in lists at any depth
    makes: Sequence[Tensor] = ()  # none if it changes what it uses
    is_fill: bool = False


class Recorded:
    """A function of fixed tensors that reads no value back."""

    def __init__(self, function: Callable[[], Tensor]) -> None:
        self._function, self._recorder = function, _Recorder()
        self._calls: list[Callable[[], Any]] = []
        self._result: Tensor | None = None

    def __call__(self) -> Tensor:
        """The result is overwritten by the next call."""
        if self._result is not None:
            for call in self._calls:
                call()
            return self._result
        token = _under_way.set(self._recorder)
        try:
            with self._recorder:
                self._result = self._function().detach()
        finally:
            _under_way.reset(token)
        self._calls = _needed(self._recorder.steps, self._result)
        return self._result


def _needed(steps: list[_Step], result: Tensor) -> list[Callable[[], Any]]:
    """Without the values that nothing uses, such as the summed loss, and the fills that nothing overwrites."""
    changed = _memory_of([step.uses for step in steps if not step.makes])
    wanted, calls = _memory_of(result), []
    for step in reversed(steps):
        made = _memory_of(step.makes)
        if not made or made & (changed if step.is_fill else wanted):
            wanted |= _memory_of(step.uses)
            calls.append(step.call)
    return calls[::-1]


def _memory_of(value: Any) -> set[int]:
    if isinstance(value, list | tuple):
        return set().union(*map(_memory_of, value))
    return {value.untyped_storage().data_ptr()} if isinstance(value, Tensor) else set()


def run(function: Callable[..., None], *arguments: Any, using: Any = ()) -> None:
    """Call what torch cannot see, so that a recording repeats it. `using` has the tensors that it works on."""
    function(*arguments)
    if recorder := _under_way.get():
        recorder.steps.append(_Step(partial(function, *arguments), using))


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[_Step] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend a second on importing it

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operation(*args, **(kwargs := kwargs or {}))
        results = _plain(result if isinstance(result, list | tuple) else [result])
        assert all(isinstance(each, Tensor) for each in results), f"{operation} reads a value back"
        args, kwargs = _plain(args), {name: _plain(value) for name, value in kwargs.items()}
        uses, is_view = [args, list(kwargs.values())], _memory_of(results) & _memory_of(args)
        if operation._schema.is_mutable:
            self.steps.append(_Step(partial(operation.op, *args, **kwargs), uses))
        elif not (is_view or operation is _aten.empty.memory_format):
            writing, names, known = _writing_form(operation)
            given = {name: kwargs[name] for name in known & kwargs.keys()} | dict(
                zip(names, results, strict=True)
            )
            self.steps.append(_Step(partial(writing, *args, **given), uses, results, operation in _FILLS))
        return result


def _plain(value: Any) -> Any:
    """The same memory, without autograd."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.data if isinstance(value, Tensor) else value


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
