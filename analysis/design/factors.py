"""Decides which settings are factors: those that vary within a game, and not merely along with another."""

from fnmatch import fnmatchcase

from analysis.model.errors import InputError, nearest
from analysis.model.options import Options
from analysis.model.runs import Run
from analysis.model.settings import IDENTITY, SWITCHES, UNSET, as_number, key_name


def find_factors(runs: list[Run], options: Options, notes: list[str]) -> list[str]:
    keys = _not_ignored(
        list(dict.fromkeys(k for run in runs for k in run.settings if k not in IDENTITY)), options
    )
    named = [key_name(name) for name in options.factor_columns]
    used = {(run.game, key): value for run in runs for key, value in run.settings.items()}
    columns = {
        key: [
            used.get((run.game, key)) if key in run.unused else run.settings.get(key, UNSET) for run in runs
        ]
        for key in (*keys, *IDENTITY)
    }

    def distinct(*chosen: str) -> int:
        return len(set(zip(columns["game"], *(columns[key] for key in chosen), strict=True)))

    games = distinct()
    varying = [key for key in keys if distinct(key) > games]
    factors = [key for key in dict.fromkeys((*SWITCHES, *named)) if key in varying or key == "lr"]
    for key in sorted((key for key in varying if key not in factors), key=lambda key: -distinct(key)):
        others = [other for other in varying if other != key and distinct(other) < len(runs)]
        if (
            distinct(key) == len(runs)
            and _is_label(runs, key)
            and distinct("seed", "lr", *others) == len(runs)
        ):
            notes.append(
                f"{key} differs in every run, so it is taken for a label. --factor {key} overrules that."
            )
        elif owner := next((f for f in factors if distinct(f, key) == distinct(f)), None):
            if not key.startswith(f"{owner}.") and key != "rest":
                notes.append(f"{key} changes together with {owner}, so the effect of {owner} includes it.")
        elif key != "rest" or distinct(*factors, key) > distinct(*factors):
            factors.append(key)
    if "rest" in factors:
        notes.append(
            "`rest` is a hash of the settings that run names omit. Add a runs table to see which differ."
        )
    if (
        "lr" not in factors
        and distinct(*factors, "lr") > distinct(*factors)
        and (distinct(*factors, "seed", "lr") == distinct(*factors, "seed"))
    ):
        notes.append("No seed was run at two learning rates, so lr is a factor instead of being tuned.")
        factors.append("lr")
    order = list(dict.fromkeys((*SWITCHES, *named, *keys, "lr")))
    return sorted(factors, key=order.index)


def _not_ignored(keys: list[str], options: Options) -> list[str]:
    kept = keys
    for pattern in options.ignore:
        matched = {key for key in keys if fnmatchcase(key, key_name(pattern))}
        if not matched:
            raise InputError(
                f"--ignore {pattern} matches no setting. The runs have {nearest(pattern, keys)}."
            )
        kept = [key for key in kept if key not in matched]
    return kept


def _is_label(runs: list[Run], key: str) -> bool:
    """Other projects' configs hold run ids and log folders. Ours hold only what changes a result."""
    if key == "run" and all(run.settings.get(key) == run.seed for run in runs):
        return False
    seeds = len({(run.game, run.seed) for run in runs})
    is_text = any(as_number(run.settings.get(key)) is None for run in runs)
    foreign = not any(run.whole_config for run in runs)
    return (
        foreign and seeds > len({run.game for run in runs}) and (seeds < len(runs) or (is_text and seeds > 2))
    )
