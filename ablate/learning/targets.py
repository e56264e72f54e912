"""The network that labels come from."""

from ablate.networks.q_function import QFunction


class Target:
    """target=off: the online network itself."""

    def __init__(self, online: QFunction) -> None:
        self.q = self._online = online

    def after_update(self) -> None:
        pass

    def renew(self) -> None:
        """Called every `target.period` steps."""


class FrozenTarget(Target):
    """target=on (Mnih et al. 2015): every C steps, θ⁻ ← θ."""

    def __init__(self, online: QFunction) -> None:
        self.q, self._online = online.copy(), online

    def renew(self) -> None:
        self.q.weights.copy_(self._online.weights)


class SoftTarget(Target):
    """target=soft (Lillicrap et al. 2016): after each update, θ⁻ ← (1 − τ)θ⁻ + τθ."""

    def __init__(self, online: QFunction, tau: float) -> None:
        self.q, self._online, self._tau = online.copy(), online, tau

    def after_update(self) -> None:
        self.q.weights.lerp_(self._online.weights, self._tau)
