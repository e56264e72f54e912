"""The sizes of the built-in networks, known without torch."""

from collections.abc import Sequence
from math import prod

from ablate.config.parts import QFunction

Convs = Sequence[tuple[int, int, int]]


def layer_sizes(q: QFunction) -> tuple[Convs, Sequence[int]]:
    """The convolutions and the hidden layers that this choice of `q` uses."""
    assert q.convs is not None and q.hidden is not None
    return q.convs if q.name == "conv" else (), () if q.name == "linear" else q.hidden


def feature_maps(shape: tuple[int, ...], convs: Convs) -> list[tuple[int, ...]]:
    """(height, width, channels) of the input and after each convolution."""
    maps = [(*shape[1:], shape[0])]
    for filters, size, stride in convs:
        height, width, _ = maps[-1]
        maps.append(((height - size) // stride + 1, (width - size) // stride + 1, filters))
    return maps


def parameter_count(shape: tuple[int, ...], actions: int, convs: Convs, hidden: Sequence[int]) -> int:
    maps = feature_maps(shape, convs)
    widths = [prod(maps[-1]), *hidden]
    in_convs = sum((m[2] * size**2 + 1) * filters for m, (filters, size, _) in zip(maps, convs, strict=False))
    return in_convs + sum((a + 1) * b for a, b in zip(widths, [*hidden, actions], strict=True))
