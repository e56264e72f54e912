"""Factors, cells and contrasts. Knows no scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from analysis.design import asking, questions
from analysis.design.asking import Question, Spelling, Vocabulary
from analysis.design.budgets import Sorted, sort_runs
from analysis.design.cells import Cell
from analysis.design.contrasts import Contrast, Contrasts
from analysis.design.factors import Levels, Roles, find_roles
from analysis.design.grid import Problem
from analysis.design.labels import Labels, read_labels
from analysis.design.layout import Layout
from analysis.design.names import Names, role
from analysis.model.errors import InputError, listing, nearest
from analysis.model.options import Options
from analysis.model.records import Inputs
from analysis.model.runs import Run
from analysis.model.settings import key_name, level_order


@dataclass(frozen=True)
class Game:
    cells: list[Cell]
    layout: Layout | None  # None if it has only other tools' runs
    contrasts: list[Contrast]
    primary: list[Contrast]  # some of those
    left_out: list[str]  # the main effects and interactions that missing cells rule out


@dataclass(frozen=True)
class Design:
    runs: list[Run]
    is_written_down: bool
    roles: Roles
    names: Names
    games: dict[str, Game]  # those with a cell that can be scored
    started: dict[tuple[str, Levels], list[Run]]  # unfinished runs too
    searched: dict[tuple[str, Levels], Cell]  # the runs that tuned each cell, on seeds of their own
    unanswered: dict[
        str, list[Spelling]
    ]  # the comparisons that no game can make, and the cells that they lack
    problems: list[Problem]
    notes: list[str]


def find_design(inputs: Inputs, flags: Options) -> Design:
    """`flags` is what the user said just now. It is checked strictly, but a study may mean runs not yet made."""
    options, record = inputs.options, inputs.record
    search = record.search.runs if record and record.search else []
    vocabulary, labels = Vocabulary(inputs.runs or search), read_labels(options.labels)
    asked = [asking.question(text, labels.cells) for text in options.compare]
    _check(flags, vocabulary, labels, asked)
    runs = asking.runs_where(inputs.runs or search, options.where, vocabulary if flags.where else None)
    roles = find_roles(runs, options, record, [key for q in asked for key in q.left | q.right])
    found = sort_runs(runs, roles, not (record and record.until), longest=options.partial)
    reference = dict(asking.spelled(*pair.split("=", 1)) for pair in options.reference)
    if flags.reference:
        _check_reference(reference, roles, [levels for _, levels in found.groups])

    names = _names(found, roles, reference, labels)
    order = sorted(found.groups, key=lambda key: (names.game_order(key[0]), names.cell_order(key[1])))
    cells = defaultdict(list)
    for game, levels in order:
        if (cell := found.groups[game, levels].cell) and inputs.runs:
            cells[game].append(cell)
    if not cells and not options.partial:
        raise _nothing_to_score(found.problems, bool(inputs.runs))
    shared: dict[object, Contrasts] = {}
    games = {g: _game(own, roles, reference, asked, bool(record), shared) for g, own in cells.items()}
    answered = {contrast.name for game in games.values() for contrast in game.primary}
    searched = sort_runs(search, roles).groups if inputs.runs else {}
    return Design(
        runs,
        record is not None,
        roles,
        names,
        games,
        {key: found.groups[key].runs for key in order},
        {key: group.cell for key, group in searched.items() if group.cell},
        {q.text: _lacking(q, games) for q in asked if q.text not in answered},
        found.problems,
        [*roles.notes, *found.notes, *labels.likely_typos(vocabulary)],
    )


def _lacking(question: Question, games: dict[str, Game]) -> list[Spelling]:
    def is_there(side: Spelling) -> bool:
        return any(
            g.layout and questions.find_cell(side, g.layout, g.cells) is not None for g in games.values()
        )

    sides = [question.left, question.right]
    return [side for side in sides if not is_there(side)] or sides


def _check(flags: Options, vocabulary: Vocabulary, labels: Labels, asked: Sequence[Question]) -> None:
    for key in flags.tune:
        vocabulary.check("--tune", key_name(key))
    for pair in labels.mentioned() if flags.labels else ():
        vocabulary.check("--labels", *pair)
    for question in asked if flags.compare else ():
        for pair in (*question.left.items(), *question.right.items()):
            if pair != ("tool", "ablate"):
                vocabulary.check("--compare", *pair)


def _check_reference(reference: dict[str, str], roles: Roles, cells: Sequence[Levels]) -> None:
    for factor, level in reference.items():
        if factor not in roles.factors:
            known = nearest(factor, roles.factors) or "none"
            raise InputError(f"--reference: {factor!r} is no factor here. Factors: {known}.")
        levels = sorted({cell[roles.factors.index(factor)] for cell in cells}, key=level_order)
        if level not in levels:
            raise InputError(f"--reference: {factor} has no level {level!r}. It has {listing(levels)}.")


def _nothing_to_score(problems: Iterable[Problem], past_search: bool) -> InputError:
    if not past_search:
        return InputError("The study is still tuning, so no run can be scored. --partial draws its curves.")
    first = next(iter(problems))
    return InputError(
        f"No run can be scored. The first, {first.source}, is {first.status} and {first.outcome}. Wait for a "
        "run to finish, or choose a metric that was logged throughout. --partial draws the curves so far."
    )


def _names(found: Sorted, roles: Roles, reference: dict[str, str], labels: Labels) -> Names:
    firsts = {key: group.runs[0] for key, group in found.groups.items()}
    networks = {(game, run.settings.get("q")) for (game, _), run in firsts.items()}
    convolutional = {game for game, q in networks if q == "conv"}
    one_deep = bool(convolutional) and not any((game, "mlp") in networks for game in convolutional)
    outside = {levels for (_, levels), run in firsts.items() if run.named_by}
    ours = {
        role(roles.factors, levels) if one_deep else levels: run.unused
        for (_, levels), run in firsts.items()
        if levels not in outside
    }
    envs = {game: run.settings.get("env", "") for (game, _), run in firsts.items()}
    layout = Layout(roles.factors, ours or dict.fromkeys(sorted(outside), frozenset()), reference)
    # A cell's label also speaks of settings that do not vary here, and must not name a cell with other values.
    fitting = {
        name: spelling
        for name, spelling in labels.cells.items()
        if any(questions.has(run, spelling, roles.factors) for run in firsts.values())
    }
    return Names(layout, outside if ours else set(), envs, replace(labels, cells=fitting), one_deep)


def _game(
    cells: list[Cell],
    roles: Roles,
    reference: dict[str, str],
    asked: Sequence[Question],
    written_down: bool,
    shared: dict[object, Contrasts],
) -> Game:
    """`shared` keeps the contrasts of earlier games, since most games have the same cells."""
    ours = tuple(
        (c.levels, c.first.unused.intersection(roles.factors)) for c in cells if not c.first.named_by
    )
    if not ours:
        return Game(cells, None, [], [], [])
    if ours not in shared:
        shared[ours] = Contrasts(Layout(roles.factors, dict(ours), reference))
    contrasts = shared[ours]
    outside = questions.against_outside(contrasts.layout, [cell for cell in cells if cell.first.named_by])
    if asked:
        found = (questions.asked(question, contrasts.layout, cells) for question in asked)
        primary = list({frozenset(c.pair or ()): c for c in found if c}.values())
    else:
        primary = questions.one_part_changed(contrasts, written_down) + outside
    every = list(dict.fromkeys([*primary * bool(asked), *contrasts.all, *outside]))
    return Game(cells, contrasts.layout, every, primary, contrasts.left_out)
