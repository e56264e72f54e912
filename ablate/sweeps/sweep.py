"""From the command line to a study and its jobs. Below this package there are only `Config`s."""

import hashlib
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from ablate.config import Config
from ablate.errors import UsageError
from ablate.storage.identity import flatten
from ablate.sweeps.composer import Choice, Composer, is_hydra, resolved
from ablate.sweeps.expansion import Combination, expand, jobs_of, varying
from ablate.sweeps.mentions import check_mentions
from ablate.sweeps.overrides import Choices, combinations, parse_overrides, typed_value
from ablate.sweeps.question import STUDY_KEYS, Question, read_question, take_question
from ablate.sweeps.study import Study


@dataclass(frozen=True)
class Sweep:
    study: Study
    hydra: DictConfig  # the first job's whole composition, for the launcher
    loader: ConfigLoader

    @property
    def jobs(self) -> list[list[Config]]:
        return self.study.jobs


def read_sweep(words: list[str], config_dir: Path = Path("conf")) -> Sweep:
    """`config_dir` may add the user's own options to the groups."""
    try:
        return _read(Composer(config_dir), words, config_dir)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        reason = " ".join(
            str(error.__cause__ or error).split("\n")[: 2 if isinstance(error, YAMLError) else 1]
        )
        raise UsageError(f"The settings do not compose: {reason}. See python -m ablate --help.") from None


def _read(composer: Composer, words: list[str], config_dir: Path) -> Sweep:
    asked, settings = take_question(words)
    typed = parse_overrides(settings)
    if swept := [key for key, values in typed.items() if is_hydra(key) and len(values) > 1]:
        raise UsageError(f"{swept[0]} cannot be swept. Give one value, or quote it: \"{swept[0]}='a,b'\".")
    studies = [{"study": name} for name in dict.fromkeys(typed.get("study", []))] or [{}]
    files = [composer.compose(study) for study in studies]
    question = read_question([_study_keys(file) for file in files], asked, config_dir)
    if question.search or question.until:
        raise UsageError("tune takes the keys that the report tunes, as in tune=target.period.")
    own = [(study, grid) for study, file in zip(studies, files, strict=True) for grid in _grids(file)]
    choices = combinations(*(grid | typed | {k: [v] for k, v in study.items()} for study, grid in own))
    runs = expand(composer, choices)

    named = [key for choice in choices for key in choice] + _differing(composer, studies)
    axes = {"game", "seed", "lr", *(key for _, grid in own for key in grid)}
    options = question.options
    check_mentions(options, runs, {*typed, *["game"] * ("env" in typed)}, strictly=asked)
    tuned = [key for key in [*varying(runs, ["lr"]), *options.tune] if key not in options.factor]
    factors = [key for key in varying(runs, [*named, *options.factor]) if key not in tuned]
    jobs = jobs_of(runs, [key for key in [*factors, *tuned] if key != "lr"])
    study = Study(
        name=_name(studies, question, runs),
        command=shlex.join(["python", "-m", "ablate", *words]),
        jobs=jobs,
        factors=factors,
        tuned=list(dict.fromkeys(tuned)),
        question=question,
        narrowed={key: _values(runs, key) for key in axes & typed.keys()},
        report=_report(composer, choices[0]),
    )
    whole = composer.compose(choices[0])
    whole.out = str(study.out)  # for the folder of the logs
    return Sweep(study, whole, composer.loader)


def _study_keys(file: DictConfig) -> Any:
    return OmegaConf.to_container(OmegaConf.masked_copy(file, [key for key in STUDY_KEYS if key in file]))


def _grids(file: DictConfig) -> list[Choices]:
    grid = parse_overrides(f"{key}={values}" for key, values in (file.hydra.sweeper.params or {}).items())
    return [grid | parse_overrides(shlex.split(variant)) for variant in file.variants]


def _differing(composer: Composer, studies: list[Choice]) -> list[str]:
    """The keys that these studies' files set differently."""
    first, *others = (flatten(composer.settings(study)) for study in studies) if studies[1:] else [{}]
    return [key for other in others for key in first | other if first.get(key) != other.get(key)]


def _values(runs: list[Combination], key: str) -> list:
    if key in ("seed", "lr"):
        return list({member[key == "lr"] for each in runs for member in each.members})
    return [recipe.settings.get(key) for recipe in {each.recipe for each in runs}]


def _name(studies: list[Choice], question: Question, runs: list[Combination]) -> str | None:
    if studies[0]:
        return "+".join(study["study"] for study in studies)
    if not (question.options.model_fields_set or question.search or question.until):
        return None
    # Named for its cells, so that another sweep into the same folder does not supersede it.
    cells = sorted({repr(sorted(each.recipe.used.items())) for each in runs})
    return f"sweep-{hashlib.sha256(repr(cells).encode()).hexdigest()[:8]}"


def _report(composer: Composer, choice: Choice) -> Path | None:
    own: Any = OmegaConf.to_container(OmegaConf.masked_copy(composer.compose(choice), "report"))
    report = typed_value(choice["report"]) if "report" in choice else own["report"]
    if report and "${" in str(report):
        report = resolved(composer.settings(choice) | {"report": report})["report"]
    return Path(str(report)).expanduser() if report else None
