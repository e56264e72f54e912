"""`tune.over`: every cell gets the same search, on seeds of its own, and is then measured at its winner."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ablate.config import Config
from ablate.errors import UsageError
from ablate.storage.identity import RUNNING_KEYS, all_settings, as_typed, cell_label, run_folder
from ablate.storage.records import read_rows
from ablate.storage.studies import folders_from
from ablate.sweeps.composer import Choice, Composer, is_hydra
from ablate.sweeps.expansion import Combination, expand
from ablate.sweeps.overrides import Choices, combinations, parse_overrides
from ablate.sweeps.question import OF_THE_TASK, Options, Tune

FIRST_TUNING_SEED = 1_000_000
_NOT_TUNABLE = {"seed", "game", "study", "report", "cuda_graph", "eval", *RUNNING_KEYS}


class Cell(NamedTuple):
    candidates: list[Config]
    seeds: list[int]  # those that measure it
    swept: tuple[str, ...]


@dataclass(frozen=True)
class Search:
    over: list[str]
    factors: list[str]
    tune: Tune
    cells: list[Cell]

    @property
    def opening(self) -> str:
        most = max(len(cell.candidates) for cell in self.cells)
        return f"Tuning {', '.join(self.over)}: {most} combinations a cell, on {self.tune.seeds} seeds of their own."

    def winners(self, options: Options) -> list[Config]:
        """One for each cell. Of equals, the first."""

        def merit(candidate: Config) -> float:
            runs = (candidate.model_copy(update={"seed": seed}) for seed in tuning_seeds(self.tune))
            mean = fmean(_measure(run, options.score, self.tune.measure) for run in runs)
            return -mean if options.lower_is_better else mean

        return [max(cell.candidates, key=merit) for cell in self.cells]

    def measured(self, winners: Sequence[Config]) -> list[list[Config]]:
        """Two cells can have one winner, if it does not use what they differ in."""
        jobs = {
            run_folder(winner).parent: [winner.model_copy(update={"seed": seed}) for seed in cell.seeds]
            for cell, winner in zip(self.cells, winners, strict=True)
        }
        return list(jobs.values())

    def outcome(self, winners: Sequence[Config]) -> str:
        lines = [f"The winners, by {self.tune.measure}:"]
        for cell, winner in zip(self.cells, winners, strict=True):
            chosen = " ".join(f"{key}={as_typed(value)}" for key, value in _used(winner, self.over).items())
            lines.append(f"  {cell_label(winner.model_copy(update={'swept': cell.swept}))}: {chosen}")
        return "\n".join(lines)

    def entry(self, out: Path, jobs: Sequence[list[Config]], winners: Sequence[Config]) -> dict[str, Any]:
        """Of the study's record."""
        return {
            "over": self.over,
            "runs": folders_from(out, (member for job in jobs for member in job)),
            "measure": self.tune.measure,
            "winners": [
                {"game": each.game, "cell": _used(each, self.factors), "chosen": _used(each, self.over)}
                for each in winners
            ],
        }


def tuning_seeds(tune: Tune) -> range:
    return range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + tune.seeds)


def search_grid(tune: Tune, typed: Collection[str], swept: Collection[str], is_typed: bool) -> Choices:
    """The command line wins over the study's file: a `typed` key is not searched, or a `swept` one is."""
    grid = parse_overrides(word for line in tune.over for word in shlex.split(line))
    for key in grid:
        if (
            key == "env"
            or key.partition(".")[0] in _NOT_TUNABLE
            or key.startswith(OF_THE_TASK)
            or is_hydra(key)
        ):
            raise UsageError(
                f"tune.over cannot search {key}, which is no setting of the agent. Leave it out."
            )
        if key in (typed if is_typed else swept):
            raise UsageError(f"{key} is both given and searched by tune.over. Keep one of the two.")
    return {key: values for key, values in grid.items() if key not in typed}


def expand_search(
    composer: Composer, measured: Sequence[Combination], grid: Choices, tune: Tune
) -> list[tuple[list[Combination], list[int]]]:
    """For each cell its tuning runs, and the seeds that will measure it. Learning rates join the search."""
    seeds: dict[frozenset, dict[int, None]] = defaultdict(dict)
    choices: dict[frozenset, Choice] = {}
    for each in measured:
        choice = each.choice | {"seed": as_typed(list(tuning_seeds(tune)))}
        choices[frozenset(choice.items())] = choice
        seeds[_cell_of(choice, grid)] |= dict.fromkeys(seed for seed, _ in each.members)
    if any(abs(seed - FIRST_TUNING_SEED) < 100_000 for own in seeds.values() for seed in own):
        raise UsageError(f"Seeds near {FIRST_TUNING_SEED:,} are kept for tuning. Measure on others.")
    tuning = defaultdict(list)
    grids = ({key: [value] for key, value in choice.items()} | grid for choice in choices.values())
    for each in expand(composer, combinations(*grids)):
        tuning[_cell_of(each.choice, grid)].append(each)
    # Cells that differ only in what they do not use are one.
    cells: dict[frozenset, tuple[list[Combination], dict[int, None]]] = {}
    for key, runs in tuning.items():
        cells.setdefault(frozenset(each.recipe for each in runs), (runs, {}))[1].update(seeds[key])
    return [(runs, list(own)) for runs, own in cells.values()]


def cell_from(runs: list[Combination], seeds: list[int], factors: list[str], over: list[str]) -> Cell:
    candidates = {(each.recipe, lr): each for each in runs for _, lr in each.members}
    labelled = [key for key in (*factors, *over) if key != "lr"]
    configs = [recipe.run(seeds[0], lr, each.swept(labelled)) for (recipe, lr), each in candidates.items()]
    return Cell(configs, seeds, runs[0].swept(factors))


def _cell_of(choice: Choice, grid: Choices) -> frozenset:
    return frozenset(item for item in choice.items() if item[0] not in (*grid, "seed", "lr"))


def _used(config: Config, keys: Sequence[str]) -> dict[str, Any]:
    settings = all_settings(config)
    return {key: settings.get(key) for key in keys if key not in config.unused}


def _measure(run: Config, score: str, measure: str) -> float:
    """As docs/statistics.md defines it. From its divergence on, a run counts at its first score."""
    table = "train" if score == "return" else "evals"
    rows = (row for of, row in read_rows(run_folder(run)) if of == table)
    curve = [(row["step"], row[score]) for row in rows if row.get(score) is not None]
    if not curve:
        raise UsageError(
            f"{run_folder(run)} has no {score} to tune by. Train longer, or choose another score."
        )
    if curve[-1][0] < run.steps:
        curve.append((run.steps, curve[0][1]))
    since = run.steps * 7 / 8 if measure == "final" else 0
    starts = [0, *(step for step, _ in curve)]
    counted = [
        (value, step - start) for start, (step, value) in zip(starts, curve, strict=False) if step > since
    ]
    return fmean(*zip(*counted, strict=True))
