"""The innermost steps of a matrix product and of a transposition, which keep a tile in registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ablate.kernels.compiling import intrinsic
from ablate.kernels.vectors import FLOAT, INT, VECTOR, WIDTH, Emitter


def product_tile(height: int, vectors: int, masked: bool) -> Any:
    """A function that does `height` rows and `vectors` vectors of columns of `products.multiply`.

    It takes addresses, and returns `height`. `rows` and `columns` say how much of the matrix is left.
    """

    @intrinsic
    def tile(typing: Any, c: Any, a: Any, b: Any, size: Any, start: Any, floor: Any, bf16: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            (c, c_rows), (a, a_rows, a_terms), (b, b_terms), (rows, columns, terms) = (
                cgutils.unpack_tuple(builder, argument) for argument in arguments[:4]
            )
            (start, floor, bf16), emit, number = arguments[4:], Emitter(builder), rows.type

            def offset(table: ir.Value, index: ir.Value) -> ir.Value:
                entry = builder.load(builder.gep(builder.inttoptr(table, INT.as_pointer()), [index]))
                return builder.sext(entry, number)

            def at(address: ir.Value, index: ir.Value) -> ir.Value:
                return builder.gep(builder.inttoptr(address, FLOAT.as_pointer()), [index])

            def vector(row: ir.Value, j: int) -> tuple[ir.Value, ir.Value | None]:
                return builder.gep(row, [number(j * WIDTH)]), masks[j]

            masks = [
                emit.mask(builder.sub(columns, number(j * WIDTH))) if masked else None for j in range(vectors)
            ]
            # Past the last row, the tile does that row again.
            last = builder.sub(rows, number(1))
            indices = [emit.call("llvm.smin.i64", number, number(i), last) for i in range(height)]
            lefts = [at(a, offset(a_rows, index)) for index in indices]
            sums = {
                (i, j): cgutils.alloca_once(builder, VECTOR) for i in range(height) for j in range(vectors)
            }

            def result(i: int, j: int) -> tuple[ir.Value, ir.Value | None]:
                return vector(at(c, offset(c_rows, indices[i])), j)

            with builder.if_else(builder.icmp_unsigned("==", start, c)) as (go_on, begin):
                with go_on:
                    for (i, j), own in sums.items():
                        builder.store(emit.load(*result(i, j)), own)
                with begin:
                    for (_, j), own in sums.items():
                        builder.store(emit.load(*vector(at(start, number(0)), j)), own)

            def add_terms(rounded: bool) -> None:
                with emit.loop(terms) as t:
                    row, term = at(b, offset(b_terms, t)), offset(a_terms, t)
                    rights = [emit.load(*vector(row, j)) for j in range(vectors)]
                    rights = list(map(emit.to_bf16, rights)) if rounded else rights
                    for i, left in enumerate(lefts):
                        value = emit.splat(builder.load(builder.gep(left, [term])))
                        for j, right in enumerate(rights):
                            builder.store(
                                emit.multiply_add(value, right, builder.load(sums[i, j])), sums[i, j]
                            )

            with builder.if_else(builder.icmp_unsigned("!=", bf16, number(0))) as (coarse, exact):
                with coarse:
                    add_terms(rounded=True)
                    with builder.if_then(builder.icmp_unsigned("==", bf16, number(2))):
                        for own in sums.values():
                            builder.store(emit.to_bf16(builder.load(own)), own)
                with exact:
                    add_terms(rounded=False)

            lowest, places = emit.splat(floor), {key: result(*key) for key in sums}
            for key, own in sums.items():
                value = builder.load(own)
                emit.store(
                    builder.select(builder.fcmp_ordered("<", value, lowest), lowest, value), *places[key]
                )
            return number(height)

        two, three = types.UniTuple(types.intp, 2), types.UniTuple(types.intp, 3)
        return types.intp(two, three, two, three, types.intp, types.float32, types.intp), generate

    return tile


def _transposed(emit: Emitter, rows: list[ir.Value], lanes: int) -> list[ir.Value]:
    """Transposes each of the squares that lie side by side in the rows. An element is `lanes` wide."""
    side = len(rows)
    zipped = (
        np.arange(2 * WIDTH).reshape(2, -1, side, lanes).transpose(1, 2, 0, 3).reshape(-1, 2, side * lanes)
    )
    for _ in range(side.bit_length() - 1):  # interleaving the two halves this often transposes
        pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
        rows = [emit.shuffle(*pair, zipped[:, half].ravel().tolist()) for pair in pairs for half in (0, 1)]
    return rows


@intrinsic
def transpose_tile(typing: Any, target: Any, target_stride: Any, source: Any, source_stride: Any) -> Any:
    """A square of WIDTH × WIDTH floats, from one address to another."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        emit = Emitter(builder)

        def row(address: ir.Value, stride: ir.Value, index: int) -> ir.Value:
            floats = builder.inttoptr(address, FLOAT.as_pointer())
            return builder.gep(floats, [builder.mul(stride, stride.type(index))])

        rows = [emit.load(row(arguments[2], arguments[3], index)) for index in range(WIDTH)]
        # Shuffles within four lanes are the cheapest, so each 4 × 4 block comes first, and then the blocks' order.
        for first in range(0, WIDTH, 4):
            rows[first : first + 4] = _transposed(emit, rows[first : first + 4], 1)
        for first in range(4):
            rows[first::4] = _transposed(emit, rows[first::4], 4)
        for index, vector in enumerate(rows):
            emit.store(vector, row(arguments[0], arguments[1], index))

    return types.void(*[types.intp] * 4), generate
