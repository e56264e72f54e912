"""What a reader must know about a study's design and runs before trusting its numbers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.design.grid import FINISHED_SHARE
from analysis.model import paper
from analysis.model.errors import count, listing
from analysis.model.settings import ACROSS_GAMES, SWITCHES, UNSET
from analysis.results.scores import Scores


def cautions(study: Scores, effects: pd.DataFrame) -> list[str]:
    return [*_missing_cells(study), *_design(study, effects), *_runs(study, effects)]


def _missing_cells(study: Scores) -> Iterator[str]:
    games_lacking = defaultdict(list)
    for game, design in study.designs.items():
        if len(design.left_out) > 6 and all(contrast.kind == "simple" for contrast in design.contrasts):
            games_lacking["all main effects and interactions"].append(game)
        elif design.left_out:
            games_lacking[listing(design.left_out, 6)].append(game)
    for names, games in games_lacking.items():
        where = "" if len(games) == len(study.games) else f" on {listing(games, 4)}"
        yield (
            f"Left out{where}, because cells are missing: {names}. Simple effects, with the other factors "
            "held fixed, stand in where they can."
        )


def _design(study: Scores, effects: pd.DataFrame) -> Iterator[str]:
    if study.is_recipe:
        full = zip(study.factors, study.designs[study.games[0]].full, strict=True)
        named = ", ".join(f"{factor}={level}" for factor, level in full if level != UNSET)
        yield f"The full recipe is {named}. --reference changes it."
    if any((c.settings.get("double"), c.settings.get("target")) == ("on", "off") for c in study.grid):
        yield (
            "double=on target=off is the same algorithm as double=off target=off: one network both chooses "
            "and values the action. Judge double by its effect with target=on."
        )
    for switch in SWITCHES:
        if f"{switch}.source" in study.factors:
            yield (
                f"The file of a {switch} class changed between runs. {switch}.source is a digest of its code, "
                "so each version is a cell of its own."
            )
    if (effects["game"] == ACROSS_GAMES).any() and any(paper.game_of(c.settings) for c in study.grid):
        yield "On Atari games, the full agent that sets the scale across games is the paper's DQN."


def _runs(study: Scores, effects: pd.DataFrame) -> Iterator[str]:
    budgets = {g: [s for c in study.cells_of(g) if (s := c.spent("step")) > 0] for g in study.games}
    uneven = [game for game, steps in budgets.items() if steps and min(steps) < FINISHED_SHARE * max(steps)]
    if uneven and "steps" not in study.factors:
        yield f"Cells trained for different numbers of steps on {listing(uneven)}: effects include that."
    if alone := [cell for cell in study.grid if len(cell.seeds) == 1]:
        tuned = ", and the choice of rate flatters the score" * any(len(cell.rates) > 1 for cell in alone)
        yield f"{count(len(alone), 'cell')} with one seed: no interval{tuned}."
    if (effects["p"].notna() & effects["detectable"].isna()).any():
        yield (
            "Some effects are the same in every seed, so their intervals have no width. Trust that only "
            "where the cells run the same algorithm."
        )
    runs = [run for cell in study.grid for run in cell.all_runs]
    if capped := sum(np.nansum(run.curves["capped"][1:]) > 0 for run in runs if "capped" in run.curves):
        yield (
            f"In {count(int(capped), 'run')}, some evaluation episodes were cut at the cap. They count with "
            "their score so far."
        )
