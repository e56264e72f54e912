"""A cohort's matrix products, each through the library that is fastest for its size."""

import torch
from torch import Tensor

# torch's float32 products go to MKL, which leaves AVX-512 unused on AMD processors. oneDNN is twice as fast there.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_WORTH_A_CALL = 2_000_000  # multiplications, for one member


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    (_, rows, inner), columns = left.shape, right.shape[2]
    # With few terms in each sum, copying the result costs more than is won.
    if rows * inner * columns < _WORTH_A_CALL or inner < 8 or not (_HAS_ONEDNN and left.is_cpu):
        return False
    # Rows with gaps between them would send it to a reference kernel, a thousand times slower.
    return all(each.is_contiguous() or each.mT.is_contiguous() for each in (left, right))


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(left, right.T, None, "none", [], "")


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """[runs, n, k] times [runs, k, m]. `out` may have a wider type than they do."""
    if not _suits_onednn(left, right):
        if out is None or out.dtype == left.dtype:
            return torch.bmm(left, right, out=out)
        return out.copy_(torch.bmm(left, right))
    products = map(_onednn, left, right)
    if out is None:
        return next(products)[None] if len(left) == 1 else torch.stack(list(products))
    for own, result in zip(out, products, strict=True):
        own.copy_(result)
    return out


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """x [runs, n, k] times weight [runs, m, k] transposed, plus bias [runs, 1, m]."""
    if x.shape[1] == 1 or not _suits_onednn(x, weight.mT):
        return torch.baddbmm(bias, x, weight.mT)
    if x.shape[1] < 8:
        return product(x, weight.mT).add_(bias)
    # oneDNN repacks its right operand, so the smaller one goes there.
    return torch.add(bias, product(weight, x.mT).mT, out=x.new_empty(*x.shape[:2], weight.shape[1]))
