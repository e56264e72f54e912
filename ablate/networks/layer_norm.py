"""q.norm=layer: LayerNorm before each hidden ReLU (Gallici et al. 2024, "Simplifying deep temporal difference
learning")."""

from torch import Tensor, nn
from torch.nn import functional

EPSILON = 1e-5


class ChannelNorm(nn.LayerNorm):
    """Over a dense layer's units, or over a convolution's channels at each position."""

    def forward(self, x: Tensor) -> Tensor:
        gain, bias = self.weight.to(x.dtype), self.bias.to(x.dtype)
        return functional.layer_norm(x.movedim(1, -1), gain.shape, gain, bias, EPSILON).movedim(-1, 1)
