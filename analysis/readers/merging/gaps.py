"""Runs whose settings are known only in part, beside the trainer's own."""

from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from analysis.model.errors import count, listing
from analysis.model.options import Options
from analysis.model.runs import Run
from analysis.model.settings import IDENTITY, PROTOCOL_KEYS, SWITCHES, key_name, recipe_of
from analysis.readers.merging.defaults import ADDED

_NAMES_AN_AGENT = ("tool", "algo", "algorithm", "agent", "method", "variant")


def expand_rest(runs: list[Run]) -> None:
    """`rest` in a W&B name hashes the settings that the name omits. One run with a config tells what they are."""
    named = [run for run in runs if "rest" in run.settings]
    known: dict[object, dict[object, Run]] = defaultdict(dict)
    for run in named:
        if run.whole_config:
            known[run.settings["rest"]].setdefault(recipe_of(run.settings, ("seed", "lr")), run)
    unexplained = False
    for run in (run for run in named if not run.whole_config):
        said = recipe_of(run.settings, ("seed", "lr"))
        twins = known.get(run.settings["rest"], {}).values()
        if twin := next(
            (t for t in twins if all(k in t.unused or t.settings.get(k) == v for k, v in said)), None
        ):
            run.settings = {k: v for k, v in (twin.settings | run.settings).items() if k not in twin.unused}
            run.unused, run.defaults, run.whole_config = twin.unused, twin.defaults, True
        else:
            unexplained = True
    hashes = {
        recipe_of(r.settings, ("seed", "lr", "rest")): r.settings["rest"] for r in named if r.whole_config
    }
    for run in (run for run in runs if run.whole_config and named):
        run.settings.pop("rest", None)
        if unexplained and (rest := hashes.get(recipe_of(run.settings, ("seed", "lr")))):
            run.settings["rest"] = rest


def mark_outsiders(runs: list[Run], options: Options) -> None:
    """A run came from another program if it has a setting that ours do not have, or none of ours."""
    ours, others = ([run for run in runs if run.whole_config == whole] for whole in (True, False))
    if not ours or not others:
        return
    our_keys = {key for run in ours for key in (*run.settings, *run.unused)} | {*ADDED, "rest"}
    our_keys -= {*IDENTITY, *PROTOCOL_KEYS}
    foreign = _telling_keys(others, options) - {*our_keys, *IDENTITY, *PROTOCOL_KEYS}
    our_protocols = {_protocol(run) for run in ours}
    runs_in_file = Counter(run.file for run in others)
    for run in others:
        own = [key for key in run.settings if key in foreign]
        if not own and (our_keys.isdisjoint(run.settings) or _protocol(run) not in our_protocols):
            file = Path(run.file).absolute()
            run.settings.setdefault("variant", file.stem if runs_in_file[run.file] > 1 else file.parent.name)
            own = ["variant"]
        run.named_by = tuple([key for key in _NAMES_AN_AGENT if key in own] or own[:2])


def _telling_keys(runs: list[Run], options: Options) -> set[str]:
    """All but those that the user ignores, and ids, which differ in every run."""
    values = defaultdict(list)
    for run in runs:
        for key, value in run.settings.items():
            values[key].append(value)
    return {
        key
        for key, seen in values.items()
        if key in _NAMES_AN_AGENT or len(set(seen)) < len(seen) or len(seen) == 1
        if not any(fnmatchcase(key, key_name(pattern)) for pattern in options.ignore)
    }


def _protocol(run: Run) -> tuple[str | None, ...]:
    return tuple(map(run.settings.get, PROTOCOL_KEYS))


def fill_gaps(runs: list[Run]) -> list[str]:
    """A CSV of our own runs has only the columns that mattered. It takes what all the configs agree on."""
    lacking = [run for run in runs if not run.whole_config and not run.named_by]
    games = {run.game for run in lacking}
    recipes: dict[str, dict[object, Run]] = defaultdict(dict)
    for run in (run for run in runs if run.whole_config and run.game in games):
        recipes[run.game].setdefault(recipe_of(run.settings, ("seed", "lr")), run)
    agreed = {game: _agreed(list(own.values())) for game, own in recipes.items()}
    filled: dict[str, None] = {}
    touched = 0
    for run in lacking:
        taken = {key: value for key, value in agreed.get(run.game, {}).items() if key not in run.settings}
        run.settings |= taken
        filled |= dict.fromkeys(taken)
        touched += bool(taken)
    hashes = defaultdict(set)
    for run in (run for run in runs if "rest" in run.settings):
        hashes[run.game].add(run.settings["rest"])
    for run in (run for run in runs if len(hashes[run.game]) == 1 and not run.named_by):
        run.settings["rest"] = min(hashes[run.game])
    if not filled:
        return []
    return [
        f"{count(touched, 'run')} did not record {listing(filled, 4)}, and took the value that every other run "
        "of the game has."
    ]


def _agreed(runs: list[Run]) -> dict[str, str]:
    """Not a part that was switched away from the usual, nor a user's option: a CSV would have named those."""
    usual = SWITCHES | ADDED
    return {
        key: value
        for key, value in {key: value for run in runs for key, value in run.settings.items()}.items()
        if key not in (*IDENTITY, *PROTOCOL_KEYS, "rest")
        and ".options." not in key
        and usual.get(key, value) == value
        if all(key in run.unused or run.settings.get(key) == value for run in runs)
    }
