"""What `hydra/launcher` and its keys ask for."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

from omegaconf import DictConfig, OmegaConf

from ablate.errors import UsageError

_KINDS = {
    "LocalProcesses": "local",
    "BasicLauncher": "local",
    "JoblibLauncher": "local",
    "SlurmLauncher": "slurm",
}


@dataclass(frozen=True)
class Launcher:
    keys: dict[str, Any]
    logs: Path

    @classmethod
    def of(cls, composed: DictConfig) -> Self:
        keys: Any = OmegaConf.to_container(composed.hydra.launcher, resolve=True)
        if type(n_jobs := keys.get("n_jobs", -1)) is not int:
            raise UsageError(f"hydra.launcher.n_jobs={n_jobs} is not possible. Give a whole number, or -1.")
        return cls(keys, Path(composed.hydra.sweep.dir).expanduser().absolute())

    @property
    def kind(self) -> str:
        """`local`, `slurm` or `plugin`."""
        return _KINDS.get(self.keys["_target_"].rpartition(".")[2], "plugin")

    @property
    def n_jobs(self) -> int:
        return 1 if self.keys["_target_"].endswith("BasicLauncher") else self.keys.get("n_jobs", -1)

    def new_folder(self) -> Path:
        """For one submission's logs. Two may start in the same second."""
        self.logs.parent.mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=f"{self.logs.name}_", dir=self.logs.parent))
