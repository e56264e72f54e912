"""What a study asks besides its runs: the report's options, a search and a stopping rule.

They are top-level keys of its file, and the command line overrides them.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError

from ablate.config import SWITCHES
from ablate.config.fields import AboveZero, Positive, Section
from ablate.errors import UsageError, suggest
from ablate.storage.identity import as_typed

FIRST_BATCH = 5  # the fewest seeds whose interval `until.width` will judge
# Tuning one of these would give each cell its easiest game.
OF_THE_TASK = ("env.kwargs", "env.wrappers", "env.max_episode_steps", "env.sticky", "env.noop_max", "eval.")


class Options(Section):
    """Keywords of `analysis.load`."""

    where: list[str] = Field([])
    compare: list[str] = Field([])
    reference: list[str] = Field([])
    tune: list[str] = Field([])
    factor: list[str] = Field([])
    ignore: list[str] = Field([])
    margin: AboveZero | None = None
    measure: Literal["best", "final", "auc"] | None = None
    score: str = "score"
    lower_is_better: bool = False
    partial: bool = False
    labels: dict[str, dict[str, str | dict[str, str]]] = Field({})
    baselines: str | None = None


class Tune(Section):
    over: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[Positive, Field(le=1024)] = 3
    measure: Literal["auc", "final"] = "auc"


class Until(Section):
    width: AboveZero
    max_seeds: Annotated[Positive, Field(ge=FIRST_BATCH, le=10_000)] = 100


class Question(Section):
    options: Options
    search: Tune | None
    until: Until | None


STUDY_KEYS = (*Options.model_fields, "until")
_LISTS = ("where", "compare", "reference", "tune", "factor", "ignore", "tune.over")


def take_question(words: Iterable[str]) -> tuple[dict[str, Any], list[str]]:
    """The words that belong to the question, and the others. Hydra would read `a=1,b=2 vs a=2` as a sweep."""
    typed: dict[str, Any] = {}
    others = []
    for word in words:
        key, _, text = word.lstrip("+").partition("=")
        if not text or key.partition(".")[0] not in STUDY_KEYS:
            others.append(word)
            continue
        value = _read(word, text) if text[0] in "[{'\"" or text == "null" else text
        if key in _LISTS and isinstance(value, str | list):
            value = [*(typed.get(key) or []), *_list_of(key, value)]
        typed[key] = value
    return typed, others


def _read(origin: str | Path, text: str | bytes) -> Any:
    """Everything stays text: YAML would take the level `on` for a boolean."""
    try:
        return None if text == "null" else yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise UsageError(f"Cannot read {origin}: {' '.join(str(error).split()[:25])}.") from None


def _spelled(value: Any, key: str = "") -> Any:
    """As on the command line. The YAML of a study's file has made booleans of `on` and `off`."""
    return ("off", "on")[value] if isinstance(value, bool) and key in SWITCHES else as_typed(value)


def _with_names(labels: Any, key: str = "") -> Any:
    """Among labels, a list gives the order alone."""
    if isinstance(labels, list):
        return {_spelled(name, key): "" for name in labels}
    if isinstance(labels, dict):
        return {_spelled(name, key): _with_names(each, str(name)) for name, each in labels.items()}
    return _spelled(labels, key)


def _list_of(key: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={','.join(_list_of(name, levels))}" for name, levels in value.items()]
    if key in ("tune", "factor", "ignore") and isinstance(value, str):
        return value.split(",")
    return [_spelled(each, key) for each in (value if isinstance(value, list) else [value])]


def read_question(files: Sequence[dict[str, Any]], typed: dict[str, Any], config_dir: Path) -> Question:
    """`files` has the keys of each study that the command names."""
    given = [_flat(keys, config_dir) for keys in files]
    values = _flat(typed, config_dir)
    for key in dict.fromkeys(key for keys in given for key in keys if key not in values):
        if key.partition(".")[0] not in typed or typed[key.partition(".")[0]] is not None:
            values[key] = _joined(key, [keys.get(key) for keys in given])
    values = {key: value for key, value in values.items() if value is not None}
    question = Question(
        options=_checked(
            Options, "", {key: value for key, value in values.items() if key in Options.model_fields}
        ),
        search=_section(Tune, "tune.", values),
        until=_section(Until, "until.", values),
    )
    if unread := [
        k for k in values if k not in Options.model_fields and not k.startswith(("tune.", "until."))
    ]:
        form = "until.width=0.2" if unread[0] == "until" else f"{unread[0].partition('.')[0]}=VALUE"
        raise UsageError(f"There is no setting '{unread[0]}'. Write it as {form}.")
    if question.search and question.options.tune:
        raise UsageError(
            "Tune either with tune.over, before measuring, or with tune=KEY, afterwards. Keep one."
        )
    if of_the_task := [key for key in question.options.tune if key.startswith(OF_THE_TASK)]:
        raise UsageError(
            f"tune cannot choose {of_the_task[0]}, which is no setting of the agent. Leave it out."
        )
    if question.options.score not in ("score", "return"):
        mend = suggest(
            question.options.score, ["score", "return"], "The report covers the diagnostics anyway."
        )
        raise UsageError(f"score is `score` or `return`, and not '{question.options.score}'. {mend}")
    return question


def _flat(keys: dict[str, Any], config_dir: Path) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in keys.items():
        if key in ("tune", "until") and isinstance(value, dict):
            flat |= _flat({f"{key}.{name}": each for name, each in value.items()}, config_dir)
        elif value is None:
            flat[key] = None
        elif key in _LISTS:
            flat[key] = _list_of(key, value)
        elif key == "labels" and isinstance(value, str):
            path = _file(key, value, config_dir)
            flat[key] = _with_names(_read(path, path.read_bytes()) or {})
        elif key == "baselines":
            flat[key] = str(_file(key, str(value), config_dir).absolute())
        else:
            flat[key] = _with_names(value) if key == "labels" else value
    return flat


def _file(key: str, name: str, config_dir: Path) -> Path:
    for path in (Path(name).expanduser(), config_dir / "study" / name):
        if path.is_file():
            return path
    raise UsageError(f"{key}={name} is no file, here or in {config_dir / 'study'}. Check its path.")


def _joined(key: str, values: list[Any]) -> Any:
    """For `study=a,b`."""
    if all(value == values[0] for value in values):
        return values[0]
    if key == "compare":
        return list(dict.fromkeys(each for value in values for each in value or []))
    if key == "labels":
        sections = dict.fromkeys(section for value in values for section in value or {})
        return {s: {k: v for value in values for k, v in (value or {}).get(s, {}).items()} for s in sections}
    raise UsageError(f"These studies differ in {key}. Run them in turn, or give {key}= on the command line.")


def _section(kind: Any, prefix: str, values: dict[str, Any]) -> Any:
    own = {key.removeprefix(prefix): value for key, value in values.items() if key.startswith(prefix)}
    return _checked(kind, prefix, own) if own else None


def _checked(kind: Any, prefix: str, values: dict[str, Any]) -> Any:
    if unknown := [key for key in values if key not in kind.model_fields]:
        mend = suggest(prefix + unknown[0], (prefix + key for key in kind.model_fields))
        raise UsageError(f"There is no setting '{prefix}{unknown[0]}'. {mend}")
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key, reason = f"{prefix}{problem['loc'][0]}", problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            raise UsageError(f"{prefix}{next(iter(values))} needs {key}. Give both, or neither.") from None
        raise UsageError(
            f"{key}={problem['input']} is not possible: it {reason.partition(' ')[2]}."
        ) from None
