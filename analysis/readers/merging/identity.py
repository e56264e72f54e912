"""Gives every run a game and a seed, and each game one name."""

import re
from collections import Counter, defaultdict

from analysis.model import paper
from analysis.model.errors import InputError, count
from analysis.model.options import Options
from analysis.model.runs import Run
from analysis.model.settings import ACROSS_GAMES, IDENTITY, PROTOCOL_KEYS, one_spelling


def spell_games(runs: list[Run]) -> None:
    """`BreakoutNoFrameskip-v4` from another tool is the `breakout` of the runs beside it."""
    named = [run for run in runs if "game" in run.settings]
    spelling = one_spelling(run.game for run in named)
    ours = {run.game for run in named if run.whole_config}
    for run in named:
        given = run.settings["game"] = spelling[run.game]
        minatar = re.fullmatch(r"minatar[/_-](\w+)-v\d+", given, re.IGNORECASE)
        game = (paper.atari_name(minatar[1]) or minatar[1].lower()) if minatar else paper.atari_name(given)
        if game and not run.whole_config and given not in ours and (game in ours or "tool" in run.settings):
            run.settings["game"] = game
            if re.search(r"-v\d+$", given):  # its versions differ, as in sticky actions, and are not pooled
                run.settings |= {"env": "minatar" if minatar else "atari", "env_id": given}


def name_games(runs: list[Run], options: Options) -> list[str]:
    notes = _name_the_nameless(runs)
    envs: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if options.env:
            run.settings.setdefault("env", options.env)
        if "env" in run.settings:
            envs[run.game].add(run.settings["env"])
    if options.env and not any(options.env in own for own in envs.values()):
        raise InputError(
            "--env is for runs that name no environment, and all these name theirs. Leave it out."
        )
    assumed = set()
    for run in (run for run in runs if "env" not in run.settings):
        if paper.atari_name(run.game):
            run.settings["env"] = "atari"
            assumed.add(run.game)
        elif len(envs[run.game]) == 1:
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
    return notes


def _name_the_nameless(runs: list[Run]) -> list[str]:
    nameless = [run for run in runs if "game" not in run.settings]
    others = {(run.game, run.settings.get("env")) for run in runs if "game" in run.settings}
    game, env = others.pop() if len(others) == 1 else ("unnamed", None)
    unknown = [run for run in nameless if "env" not in run.settings]
    for run in nameless:
        run.settings["game"] = run.settings.get("env", game)
        if env and "env" not in run.settings:
            run.settings["env"] = env
    if not unknown:
        return []
    outcome = "count as one" if game == "unnamed" else f"are taken to have played {game}, like the others"
    mend = "Put game=NAME in a file's or folder's name" if unknown[0].tool else "--game names the column"
    return [f"{unknown[0].file} names no game, so its runs {outcome}. {mend}."]


def name_seeds(runs: list[Run], options: Options) -> list[str]:
    seedless = [run for run in runs if "seed" not in run.settings]
    if not seedless:
        return []
    described = bool(options.factor) or any(
        set(run.settings) - {*IDENTITY, *PROTOCOL_KEYS} for run in seedless
    )
    seen: Counter[object] = Counter()
    for run in seedless:
        seen[run.game, run.name] += 1
        nth = seen[run.game, run.name]
        run.settings["seed"] = run.name if nth == 1 else f"{run.name} #{nth}"
        if not described:
            run.settings["run"] = run.seed
    outcome = (
        ": runs with the same settings count as independent repeats, and cells are compared unpaired"
        if described
        else ", nor any setting, so each run is a cell of its own, without an interval"
    )
    return [
        f"{seedless[0].file} gives no seeds{outcome}. "
        "--seed and --factor name columns; --name-pattern reads them from run names."
    ]
