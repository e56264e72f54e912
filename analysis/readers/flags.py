"""Applies the flags that name another project's settings, and refuses any flag that would have no effect."""

from collections.abc import Iterable

from analysis.model.errors import InputError, nearest
from analysis.model.options import Options
from analysis.model.settings import key_name, settings_of
from analysis.readers.reading import Log, Reading

_IS_FOR = {
    "score": "--score names a metric of tables and logs, and the inputs are run folders or a saved study, which "
    "take only `return`. Leave it out. The report's diagnostic_effects.csv has the effects on each diagnostic.",
    "step": "--step names a column of a table, and the inputs are run folders or logs without it. Leave it out.",
    "name_pattern": "--name-pattern reads the names of logs and W&B runs, and applies to no input. Leave it out.",
    "decimal": "--decimal is for CSV files, and no input is one. Leave it out.",
}


def flag_for(ours: str) -> str:
    return f"--{ours}" if ours in ("seed", "game", "lr") else "--factor"


def refuse(option: str) -> InputError:
    return InputError(_IS_FOR[option])


def apply_flags(reading: Reading, options: Options) -> None:
    for option in _IS_FOR:
        if getattr(options, option) not in (None, option) and option not in reading.heeded:
            raise refuse(option)
    theirs = [source for source in reading.sources if isinstance(source, Log) or not source.whole_config]
    their_keys = {key for source in theirs for key in source.settings}
    our_keys = {key for run in reading.runs if run.whole_config for key in (*run.settings, *run.unused)}
    for ours, name in options.named_columns.items():
        _check_name(ours, name, their_keys, our_keys)
    names = {key_name(ours): key_name(name) for ours, name in options.named_columns.items()}
    for source in theirs if names else ():
        source.settings = renamed(source.settings, names)


def _check_name(ours: str, name: str, their_keys: set[str], our_keys: set[str]) -> None:
    key, flag = key_name(name), flag_for(ours)
    if key in their_keys or (key in our_keys and key == key_name(ours)):
        return
    if key in our_keys:
        mends = {"--lr": f"--tune {name} chooses it for each cell", "--factor": "--labels renames a factor"}
        raise InputError(
            f"{flag} renames another project's settings, and only ablate's own runs have {name!r}. "
            f"{mends.get(flag, 'Leave it out')}."
        )
    raise InputError(
        f"No run has the setting {name!r} that {flag} names. {_offer(name, their_keys | our_keys)}"
    )


def _offer(name: str, keys: Iterable[str]) -> str:
    return f"They have {nearest(name, sorted(keys))}." if keys else "Use --name-pattern for run names."


def renamed(settings: dict[str, str], names: dict[str, str]) -> dict[str, str]:
    """`names` maps ours to theirs. A setting whose name is taken stays as `logged.NAME`, since it may vary too."""
    moved = {ours: settings[name] for ours, name in names.items() if name in settings}
    kept = {
        f"logged.{key}" if key in moved else key: value
        for key, value in settings.items()
        if key not in names.values() and not (key == "seed" and key in moved)
    }
    return settings_of(moved) | kept
