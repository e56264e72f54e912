"""Whether Triton's kernels run here. It comes with torch for Linux, but needs a C compiler and a recent card."""

from functools import cache

import torch

from ablate.errors import cause
from ablate.progress import say


@cache
def triton_works(device: torch.device) -> bool:
    if device.type != "cuda":
        return False
    if reason := _why_not(device):
        say(f"Training with torch's slower kernels, as {reason}.", error=True)
    return not reason


def _why_not(device: torch.device) -> str | None:
    if torch.cuda.get_device_capability(device) < (8, 0):
        return "Triton needs an Ampere card or a later one"
    try:
        from ablate.kernels.gpu.product import product

        ones = torch.ones(1, 2, 2, device=device)
        product(ones, ones, 1).sum().item()
    except Exception as error:  # a missing package, compiler or header, or a cache that cannot be written
        return f"Triton cannot run ({cause(error)})"
    return None
