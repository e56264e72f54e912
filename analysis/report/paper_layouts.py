"""The columns of the paper's Tables 3 and 4, and which of a study's cells goes in each."""

from typing import NamedTuple

from analysis.model import paper
from analysis.model.settings import SWITCHES, UNSET
from analysis.results import Results
from analysis.results.scores import Scored

Grid = dict[str, list[Scored | None]]  # each game's cell in each column


class Column(NamedTuple):
    name: str  # as in the paper's data file
    heading: tuple[str, ...]
    switches: dict[str, str]


class Layout(NamedTuple):
    number: int
    subject: str
    needs: str
    columns: tuple[Column, ...]


TABLE3 = Layout(
    3,
    "Replay and the target network",
    "runs with replay or target set to on or off. --factor replay=NAME maps another name",
    tuple(
        Column(
            f"{'no_' * (replay == 'off')}replay_{'no_' * (target == 'off')}target",
            tuple(
                f"{'With' if level == 'on' else 'Without'} {part}"
                for level, part in ((replay, "replay"), (target, "target Q"))
            ),
            {"replay": replay, "target": target},
        )
        for replay in ("on", "off")
        for target in ("on", "off")
    ),
)
TABLE4 = Layout(
    4,
    "The deep network against a linear one",
    "runs with q=linear, with replay and target on. --factor q=NAME maps another name",
    (
        Column("dqn", ("DQN",), {"replay": "on", "target": "on"}),
        Column("linear", ("Linear",), {"replay": "on", "target": "on", "q": "linear"}),
    ),
)


def grid_of(results: Results, layout: Layout, measure: str) -> Grid:
    grid = {
        game: [_find(results, game, column, measure) for column in layout.columns] for game in results.games
    }
    return {game: cells for game, cells in grid.items() if any(cells)}


def columns_filled(grid: Grid) -> int:
    return sum(map(any, zip(*grid.values(), strict=True)))


def has_printed(grid: Grid) -> bool:
    firsts = (next(filter(None, cells)) for cells in grid.values())
    return any(paper.printed(3, paper.game_of(cell.cell.settings), "replay_target") for cell in firsts)


def _find(results: Results, game: str, column: Column, measure: str) -> Scored | None:
    """The cell with the column's switches, and the other factors at the reference."""
    layout = results.design.games[game].layout
    if layout is None:
        return None
    varying = {layout.factors[i]: i for i in range(len(layout.factors)) if layout.levels[i] != [UNSET]}
    levels = layout.find(layout.moved({varying[f]: v for f, v in column.switches.items() if f in varying}))
    for cell in results.games[game]:
        if cell.levels == levels and measure in cell.samples:
            settings = SWITCHES | cell.cell.settings
            is_linear_dqn = column.name == "dqn" and settings["q"] == "linear"
            return cell if column.switches.items() <= settings.items() and not is_linear_dqn else None
    return None
