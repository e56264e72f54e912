"""Makes one set of runs from several sources: each run once, each with a game and a seed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from analysis.model import paper
from analysis.model.errors import InputError, count
from analysis.model.options import Options
from analysis.model.runs import Run
from analysis.model.settings import ACROSS_GAMES, IDENTITY, one_spelling


def merge(runs: list[Run], options: Options, notes: list[str]) -> list[Run]:
    given = len(runs)
    spelling = one_spelling(run.game for run in runs if "game" in run.settings)
    for run in runs:
        if "game" in run.settings:
            run.settings["game"] = spelling[run.game]
    runs = _join_copies(runs, lambda run: run.name or None)
    runs = _join_copies(
        runs, lambda run: (run.settings.get("game"), run.seed) if "seed" in run.settings else None
    )
    if given > len(runs):
        notes.append(f"{count(given - len(runs), 'run')} came more than once; each counts once.")
    _expand_rest(runs)
    _name_games(runs, options, notes)
    _name_seeds(runs, options, notes)
    return runs


def _join_copies(runs: list[Run], bucket_of: Callable[[Run], Hashable]) -> list[Run]:
    buckets: dict[Hashable, list[Run]] = defaultdict(list)
    kept = []
    for run in sorted(runs, key=_richness, reverse=True):
        key = bucket_of(run)
        original = None if key is None else next((r for r in buckets[key] if _is_copy(r, run)), None)
        if original is None:
            buckets[key].append(run)
            kept.append(run)
            continue
        original.settings = run.settings | original.settings
        original.whole_config |= run.whole_config
        original.also_in |= {run.file, *run.also_in}
        if original.status is None or run.status == "diverged":
            original.status, original.cause = run.status, run.cause
        if np.array_equal(original.curves["step"], run.curves["step"]):
            original.curves = run.curves | original.curves  # panels of one run hold different metrics
    position = {id(run): index for index, run in enumerate(runs)}
    return sorted(kept, key=lambda run: position[id(run)])


def _richness(run: Run) -> tuple[object, ...]:
    kept = ("last", "counter", "curve").index(run.kept)
    return (kept, len(run.curves["step"]), run.status in ("finished", "diverged"), run.whole_config)


def _is_copy(original: Run, other: Run) -> bool:
    """No setting that both know differs, and neither does a score that both have."""
    if "seed" not in other.settings and other.file in (original.file, *original.also_in):
        return False
    if any(original.settings.get(key, value) != value for key, value in other.settings.items()):
        return False
    ours, theirs = original.curves, other.curves
    if original.kept == other.kept != "last":
        _, i, j = np.intersect1d(ours["step"], theirs["step"], assume_unique=True, return_indices=True)
        overlap = len(i) > 0 or not len(theirs["step"])
        return overlap and bool(np.allclose(ours["score"][i], theirs["score"][j], rtol=1e-5))
    # The two count steps differently, so only the scores can be compared.
    return all(np.isclose(ours["score"], score, rtol=1e-5).any() for score in theirs["score"])


def _expand_rest(runs: list[Run]) -> None:
    """`rest` in a run's name hashes its other settings. One run with a config tells us what they are."""
    named = [run for run in runs if "rest" in run.settings]

    def recipe(run: Run) -> tuple[str | None, ...]:
        return tuple(
            run.settings.get(key) for key in ("env", "game", "rest", "replay", "target", "q", "double")
        )

    known = {recipe(run): run.settings for run in named if "steps" in run.settings}
    for run in named:
        run.settings = known.get(recipe(run), {}) | run.settings
    if all(recipe(run) in known for run in named):
        for run in named:
            del run.settings["rest"]


def _name_games(runs: list[Run], options: Options, notes: list[str]) -> None:
    if nameless := [run for run in runs if "game" not in run.settings]:
        if any("env" not in run.settings for run in nameless):
            notes.append(
                f"{nameless[0].file} names no game, so its runs count as one. --game names the column."
            )
        for run in nameless:
            run.settings["game"] = run.settings.get("env", "unnamed")
    envs: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if options.env:
            run.settings.setdefault("env", options.env)
        if "env" in run.settings:
            envs[run.game].add(run.settings["env"])
    assumed = set()
    for run in runs:
        if "env" not in run.settings and paper.atari_name(run.game):
            run.settings["env"] = "atari"
            assumed.add(run.game)
        elif "env" not in run.settings and len(envs[run.game]) == 1:
            run.settings["env"] = min(envs[run.game])
    if assumed:
        notes.append(
            f"The input names no environment. {count(len(assumed), 'game')} had an Atari name, and so "
            "took the paper's baselines. If that is wrong, say so with --env, as in --env minatar."
        )
    envs_of_name = Counter(game for game, _ in {(run.game, run.settings.get("env")) for run in runs})
    for run in runs:
        if envs_of_name[run.game] > 1:  # MinAtar's breakout is not Atari's
            run.settings["game"] = f"{run.settings.get('env', 'unknown')}/{run.game}"
        if run.game == ACROSS_GAMES:
            raise InputError(
                f"{run.source}: the game name 'all' is kept for results across games. Rename it."
            )


def _name_seeds(runs: list[Run], options: Options, notes: list[str]) -> None:
    seedless = [run for run in runs if "seed" not in run.settings]
    if not seedless:
        return
    described = bool(options.factor) or any(set(run.settings) - set(IDENTITY) for run in seedless)
    seen: Counter[str] = Counter()
    for run in seedless:
        seen[run.name] += 1
        run.settings["seed"] = run.name if seen[run.name] == 1 else f"{run.name} #{seen[run.name]}"
        if not described:
            run.settings["run"] = run.seed
    outcome = (
        "runs with the same settings count as independent repeats, and cells are compared unpaired"
        if described
        else "nor any setting, so each run is a cell of its own, without an interval"
    )
    notes.append(
        f"{seedless[0].file} gives no seeds{': ' if described else ', '}{outcome}. "
        "--seed and --factor name columns; --name-pattern reads them from run names."
    )
