"""From a sweep's combinations to its runs, each of them once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ablate.config import Config, parse_cohort
from ablate.errors import UsageError
from ablate.storage.identity import RUNNING_KEYS, all_settings, run_folder
from ablate.sweeps.composer import Choice, Composer
from ablate.sweeps.overrides import GROUPS
from ablate.sweeps.prepare import prepare

MAX_RUNS = 50_000  # what a report can take


@dataclass(eq=False)
class Recipe:
    """All of a run's settings but its seed and its learning rate."""

    config: Config

    @cached_property
    def settings(self) -> dict[str, Any]:
        return all_settings(self.config)

    @cached_property
    def unused(self) -> list[str]:
        return self.config.unused

    @cached_property
    def used(self) -> dict[str, Any]:
        """The settings that can change its result."""
        left_out = {"seed", "lr", *self.unused}
        return {
            key: value
            for key, value in self.settings.items()
            if key not in left_out and key.partition(".")[0] not in RUNNING_KEYS
        }

    @cached_property
    def algorithm(self) -> str:
        return json.dumps([self.config.out, self.used], sort_keys=True)

    @property
    def game(self) -> tuple[str, str]:
        return self.config.env.name, self.config.game

    def run(self, seed: int, lr: float, swept: tuple[str, ...] = ()) -> Config:
        return self.config.model_copy(update={"seed": seed, "lr": lr, "swept": swept})


class Combination(NamedTuple):
    choice: Choice
    recipe: Recipe
    members: list[tuple[int, float]]  # seeds and learning rates

    def swept(self, factors: Sequence[str]) -> tuple[str, ...]:
        return tuple(factor for key in self.choice for factor in factors if _lies_in(factor, key))


def _lies_in(flat: str, key: str) -> bool:
    """A key's value may be a mapping, as in env.kwargs={size:4}. A switch's is only its name."""
    return flat == key or (key not in GROUPS and flat.startswith(f"{key}."))


def expand(composer: Composer, choices: Iterable[Choice]) -> list[Combination]:
    recipes: dict[str, Recipe] = {}
    cohorts: dict[str, list[tuple[int, float]]] = {}
    combinations, runs = [], 0
    for choice in choices:
        values = composer.settings(choice)
        cohort, rest = repr((values["seed"], values["lr"])), repr(values | {"seed": None, "lr": None})
        if cohort not in cohorts:
            cohorts[cohort] = [(member.seed, member.lr) for member in parse_cohort(values)]
        if rest not in recipes:
            first = dict(zip(("seed", "lr"), cohorts[cohort][0], strict=True))
            recipes[rest] = Recipe(prepare(parse_cohort(values | first))[0])
        combinations.append(Combination(choice, recipes[rest], cohorts[cohort]))
        check_size(runs := runs + len(cohorts[cohort]))
    return _one_recipe_for_each_algorithm(combinations)


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UsageError(
            f"A sweep can have {MAX_RUNS:,} runs. Take fewer seeds or fewer values, or split it."
        )


def _one_recipe_for_each_algorithm(combinations: list[Combination]) -> list[Combination]:
    """Of recipes that differ only in what they do not use, take the one with most runs stored, or the first."""
    alike: dict[str, dict[Recipe, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for each in combinations:
        alike[each.recipe.algorithm][each.recipe] += each.members

    def most_stored(recipes: dict[Recipe, list[tuple[int, float]]]) -> Recipe:
        if len(recipes) == 1:
            return next(iter(recipes))
        return max(recipes, key=lambda r: sum(run_folder(r.run(*member)).exists() for member in recipes[r]))

    chosen = {algorithm: most_stored(recipes) for algorithm, recipes in alike.items()}
    return [each._replace(recipe=chosen[each.recipe.algorithm]) for each in combinations]


def jobs_of(combinations: Iterable[Combination], factors: Sequence[str]) -> list[list[Config]]:
    """Studies overlap, and so do different spellings: each run goes into the first job that has it."""
    jobs, seen = [], defaultdict[Recipe, set](set)
    for each in combinations:
        if new := [member for member in each.members if member not in seen[each.recipe]]:
            seen[each.recipe].update(new)
            swept = each.swept(factors)
            jobs.append([each.recipe.run(seed, lr, swept) for seed, lr in new])
    return jobs


def varying(combinations: Sequence[Combination], keys: Iterable[str]) -> list[str]:
    """Those of `keys` that have several values in one game."""
    recipes = dict.fromkeys(each.recipe for each in combinations)

    def varies(key: str) -> bool:
        if key == "lr":
            values = {(each.recipe.game, repr(lr)) for each in combinations for _, lr in each.members}
        else:
            values = {(r.game, repr(r.used.get(key))) for r in recipes if key not in r.unused}
        return len(values) > len({game for game, _ in values})

    known = dict.fromkeys(["lr", *(key for recipe in recipes for key in recipe.used)])
    named = dict.fromkeys(flat for key in dict.fromkeys(keys) for flat in known if _lies_in(flat, key))
    return list(filter(varies, named))
