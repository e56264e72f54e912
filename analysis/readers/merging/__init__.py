"""Makes one set of runs from all the sources: each once, with a game, a seed and comparable settings."""

from analysis.model.errors import count
from analysis.model.options import Options
from analysis.model.runs import Run
from analysis.model.settings import as_number, level_order, recipe_of
from analysis.readers.merging.copies import join_copies
from analysis.readers.merging.defaults import complete_settings, share_unused
from analysis.readers.merging.gaps import expand_rest, fill_gaps, mark_outsiders
from analysis.readers.merging.identity import name_games, name_seeds, spell_games
from analysis.readers.reading import Reading


def merge(given: list[Run], options: Options) -> Reading:
    spell_games(given)
    complete_settings(given)
    runs = join_copies(given)
    expand_rest(runs)
    notes = name_games(runs, options) + name_seeds(runs, options)
    mark_outsiders(runs, options)
    filled = fill_gaps(runs)
    if len({run.file for run in runs}) > 1 and not all(run.whole_config for run in runs):
        share_unused([run for run in runs if not run.named_by])
        runs = join_copies(runs)  # some copies are alike only now that their gaps are filled
    if repeated := len(given) - len(runs):
        notes.insert(0, f"{count(repeated, 'run')} came more than once; each counts once.")
    if (options.score, options.step or "step") == ("score", "step"):
        _mark_cut_curves(runs)
    return Reading(_in_order(runs), notes + filled)


def _mark_cut_curves(runs: list[Run]) -> None:
    """A saved CSV or an export can lose its end as a run folder can."""
    for run in runs:
        is_whole = run.whole_config and run.status == "finished" and run.kept == "curve"
        planned = as_number(run.settings.get("steps")) or 0
        if is_whole and "scored_on" not in run.settings and run.last_step < planned:
            run.status = "damaged"
            run.cause = f"it finished {planned:,.0f} steps, but its scores end at {run.last_step:,.0f}"


def _in_order(runs: list[Run]) -> list[Run]:
    """By cell, learning rate and seed."""
    recipes = [recipe_of(run.settings, ("seed", "lr")) for run in runs]
    ordered = sorted(
        set(recipes), key=lambda recipe: [(key, level_order(text)) for key, text in sorted(recipe)]
    )
    rank = {recipe: index for index, recipe in enumerate(ordered)}
    places = [
        (
            bool(run.named_by),
            run.game,
            rank[recipe],
            level_order(run.settings.get("lr", "")),
            level_order(run.seed),
        )
        for run, recipe in zip(runs, recipes, strict=True)
    ]
    return [runs[index] for index in sorted(range(len(runs)), key=places.__getitem__)]
