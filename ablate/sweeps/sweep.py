"""From the command line to jobs, through Hydra's composition. Below this file there are only `Config`s."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from ablate.config import Config, parse_cohort
from ablate.errors import UsageError, suggest
from ablate.storage.identity import flatten, run_folder
from ablate.sweeps.overrides import GROUPS, Choices, combinations, parse_overrides, typed_value
from ablate.sweeps.prepare import prepare

_PACKAGED = Path(__file__).parents[1] / "conf"
CONF = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "conf"


@dataclass(frozen=True)
class Sweep:
    jobs: list[list[Config]]  # each a cohort
    report: str | None
    hydra: DictConfig  # the first job's whole composition, for the launcher
    loader: ConfigLoader


def read_sweep(words: list[str], config_dir: Path = Path("conf")) -> Sweep:
    """`config_dir` may add the user's own options to the groups."""
    composer = _Composer(config_dir)
    try:
        return _expand(composer, parse_overrides(words))
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        reason = " ".join(
            str(error.__cause__ or error).split("\n")[: 2 if isinstance(error, YAMLError) else 1]
        )
        raise UsageError(f"The settings do not compose: {reason}. See python -m ablate --help.") from None


def _expand(composer: "_Composer", typed: Choices) -> Sweep:
    if swept := [key for key, values in typed.items() if _is_hydra(key) and len(values) > 1]:
        raise UsageError(f"{swept[0]} cannot be swept. Give one value, or quote it: \"{swept[0]}='a,b'\".")
    chosen: list[dict[str, str]] = []
    for study in combinations({key: values for key, values in typed.items() if key == "study"}):
        composed = composer.compose(study)
        swept_by_study = parse_overrides(f"{k}={v}" for k, v in (composed.hydra.sweeper.params or {}).items())
        for variant in composed.variants:
            chosen += combinations(
                swept_by_study
                | parse_overrides(shlex.split(variant))
                | typed
                | {k: [v] for k, v in study.items()}
            )
    jobs, reports = [], []
    seen: set[Path] = set()
    for choice in chosen:
        values = composer.settings(choice)
        reports.append(values.pop("report"))
        # Studies overlap, and so do different spellings: each run goes into the first job that has it.
        if job := [member for member in prepare(parse_cohort(values)) if run_folder(member) not in seen]:
            seen.update(map(run_folder, job))
            jobs.append(job)
    out = QuotedString(str(Path(jobs[0][0].out).expanduser()), Quote.single).with_quotes()
    whole = composer.compose(
        {key: value for key, value in chosen[0].items() if _is_composed(key)} | {"out": out}
    )
    return Sweep(jobs, reports[0] and str(reports[0]), whole, composer.loader)


def _is_hydra(key: str) -> bool:
    return key.lstrip("+").startswith(("hydra.", "hydra/"))


def _is_composed(key: str) -> bool:
    return key in GROUPS or _is_hydra(key)


class _Composer:
    """Composing takes a tenth of a second, so it is done once for each choice of options, not for each job."""

    def __init__(self, config_dir: Path) -> None:
        with initialize_config_dir(str(CONF.resolve()), version_base="1.3"):
            self.loader = GlobalHydra.instance().config_loader()
        if config_dir.is_dir() and config_dir.resolve() != CONF.resolve():
            last = SearchPathQuery(provider="schema")  # Hydra insists on that
            self.loader.get_search_path().prepend("user", f"file://{config_dir.resolve()}", last)
            self.loader.repository.initialize_sources(self.loader.get_search_path())  # type: ignore[attr-defined]
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def compose(self, choice: dict[str, str]) -> DictConfig:
        words = tuple(sorted(f"{key}={self._option(key, value)}" for key, value in choice.items()))
        if words not in self._composed:
            self._composed[words] = self.loader.load_configuration("config", list(words), RunMode.MULTIRUN)
        return self._composed[words]

    def _option(self, key: str, value: str) -> str:
        if key not in (*GROUPS, "hydra/launcher"):
            return value
        options = self.loader.get_group_options(key)
        for spelling in (value, value.lower()):
            if spelling in options:
                return spelling
        raise UsageError(f"{key}={value} is not an option. Choose from {', '.join(options)}.")

    def settings(self, choice: dict[str, str]) -> dict[str, Any]:
        composed = self.compose({key: value for key, value in choice.items() if _is_composed(key)})
        plain: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(composed, [str(k) for k in composed if k != "hydra"])
        )
        del plain["variants"]
        known, settings = flatten(plain), OmegaConf.create(plain)
        for key, value in choice.items():
            if _is_composed(key):
                continue
            if key not in known and ".options." not in key:
                mend = suggest(key, known, "python -m ablate --cfg lists the settings.")
                raise UsageError(f"There is no setting '{key}'. {mend}")
            OmegaConf.update(settings, key, typed_value(key, value), merge=False)
        resolved: Any = OmegaConf.to_container(settings, resolve=True)
        return resolved
