"""Matrix products of strided views, so that a convolution's patches are never copied out.

How a sum is cut up depends only on one member's shapes, so its bits do not depend on its cohort.
"""

from math import prod

import torch
import triton
import triton.language as tl
from torch import Tensor

PRECISION = "tf32x3"  # three passes through the tensor cores, which together are as exact as fp32
TILE, STEP = (64, 64), 32
TILES_WANTED, LEAST_DEPTH = 32, 128  # of a sum's part
WARPS, STAGES = 4, 3


def product(left: Tensor, right: Tensor, summed: int, bias: Tensor | None = None) -> Tensor:
    """[runs, *rows, *depth] and [runs, *columns, *depth] to [runs, *rows, *columns]. Depth has `summed` axes."""
    runs, row_shape, column_shape = len(left), left.shape[1:-summed], right.shape[1:-summed]
    rows, columns, depth = prod(row_shape), prod(column_shape), prod(left.shape[-summed:])
    tile = [
        max(16, min(most, triton.next_power_of_2(n))) for most, n in zip(TILE, (rows, columns), strict=True)
    ]
    tiles = triton.cdiv(rows, tile[0]) * triton.cdiv(columns, tile[1])
    part = STEP * triton.cdiv(depth, STEP * max(1, min(TILES_WANTED // tiles, depth // LEAST_DEPTH)))
    parts = triton.cdiv(depth, part)

    result = left.new_empty(runs, *row_shape, *column_shape)
    sums = result if parts == 1 else left.new_empty(runs, parts, rows, columns, dtype=torch.float32)
    bias_stride = 0 if bias is None else bias.stride(0)
    _multiply[tiles, parts, runs](
        *(left, left.stride(0), *_axes(left, summed), right, right.stride(0), *_axes(right, summed)),
        *(
            bias if parts == 1 else None,
            bias_stride,
            sums,
            rows,
            columns,
            depth,
            part,
            *tile,
            STEP,
            PRECISION,
        ),
        num_warps=WARPS,
        num_stages=STAGES,
    )
    if parts > 1:
        _add_parts[triton.cdiv(rows * columns, 128), runs](
            sums, bias, bias_stride, result, rows * columns, columns, parts, 128
        )
    return result


def _axes(tensor: Tensor, summed: int) -> list[tuple[int, ...]]:
    """The kept and the summed axes, each as (stride, size, stride, size, ..., stride) from the innermost on."""
    axes = list(zip(tensor.stride(), tensor.shape, strict=True))
    described: list[tuple[int, ...]] = []
    for outermost, *inner in (axes[1:-summed], axes[-summed:]):
        merged = [outermost]
        for stride, size in (axis for axis in inner if axis[1] > 1):
            if merged[-1][0] == stride * size:
                size *= merged.pop()[1]
            merged.append((stride, size))
        described.append(sum(reversed(merged), ())[:-1])  # without the batch's size, which would recompile
    return described


@triton.jit
def _offsets(index: tl.tensor, axes: tl.constexpr) -> tl.tensor:
    offsets = tl.zeros_like(index)
    for axis in tl.static_range(len(axes) // 2):
        offsets += index % axes[2 * axis + 1] * axes[2 * axis]
        index //= axes[2 * axis + 1]
    return offsets + index.to(tl.int64) * axes[len(axes) - 1]


@triton.jit
def _multiply(
    left: tl.tensor,
    left_stride: tl.tensor,
    left_rows: tl.constexpr,
    left_depth: tl.constexpr,
    right: tl.tensor,
    right_stride: tl.tensor,
    right_columns: tl.constexpr,
    right_depth: tl.constexpr,
    bias: tl.tensor,
    bias_stride: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    columns: tl.constexpr,
    depth: tl.tensor,
    part: tl.tensor,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
    step: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    member, across = tl.program_id(2).to(tl.int64), tl.cdiv(columns, tile_columns)
    row = tl.program_id(0) // across * tile_rows + tl.arange(0, tile_rows)
    column = tl.program_id(0) % across * tile_columns + tl.arange(0, tile_columns)
    has_row, has_column = (row < rows)[:, None], (column < columns)[None, :]
    left += member * left_stride + _offsets(row, left_rows)[:, None]
    right += member * right_stride + _offsets(column, right_columns)[None, :]
    total = tl.zeros((tile_rows, tile_columns), tl.float32)
    for start in range(0, part // step):
        term = (tl.program_id(1) * (part // step) + start) * step + tl.arange(0, step)
        ours = tl.load(left + _offsets(term, left_depth)[None, :], has_row & (term < depth)[None, :], 0.0)
        theirs = tl.load(
            right + _offsets(term, right_depth)[:, None], has_column & (term < depth)[:, None], 0.0
        )
        total = tl.dot(ours, theirs, total, input_precision=precision)
    if bias is not None:
        total += tl.load(bias + member * bias_stride + column[None, :], has_column)
    sums += (member * tl.num_programs(1) + tl.program_id(1)) * rows * columns
    tl.store(sums + row.to(tl.int64)[:, None] * columns + column[None, :], total, has_row & has_column)


@triton.jit
def _add_parts(
    sums: tl.tensor,
    bias: tl.tensor,
    bias_stride: tl.tensor,
    result: tl.tensor,
    size: tl.tensor,
    columns: tl.constexpr,
    parts: tl.constexpr,
    block: tl.constexpr,
) -> None:
    member, index = tl.program_id(1).to(tl.int64), tl.program_id(0) * block + tl.arange(0, block)
    total = tl.zeros((block,), tl.float32)
    for part in tl.static_range(parts):
        total += tl.load(sums + (member * parts + part) * size + index, index < size)
    if bias is not None:
        total += tl.load(bias + member * bias_stride + index % columns)
    tl.store(result + member * size + index, total, index < size)
