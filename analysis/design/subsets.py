"""The games and cells that a user wants in one table or figure."""

from collections.abc import Iterable, Mapping

from analysis.design import Design
from analysis.design.asking import Vocabulary, spelled, spelling
from analysis.design.factors import Levels
from analysis.design.questions import has
from analysis.model.errors import InputError, nearest

Selection = str | Mapping[str, object] | Iterable[str | Mapping[str, object]] | None


def _items(selection: Selection) -> list[str | Mapping[str, object]]:
    return [selection] if isinstance(selection, str | Mapping) else list(selection or ())


def chosen_games(design: Design, selection: Selection) -> set[str]:
    """Each by its name or its label."""
    games = {game: game for game, _ in design.started}
    known = {design.names.game(game): game for game in games} | games
    if unknown := [str(name) for name in _items(selection) if str(name) not in known]:
        raise InputError(f"games: there is no game {unknown[0]!r}. There are {nearest(unknown[0], games)}.")
    return set(games) if selection is None else {known[str(name)] for name in _items(selection)}


def chosen_cells(design: Design, selection: Selection) -> set[Levels]:
    """Each by its name, or all those that have some settings."""
    runs = {levels: own[0] for (_, levels), own in design.started.items()}
    names = {levels: design.names.cell(levels) for levels in runs}
    chosen = set(runs) if selection is None else set()
    for item in _items(selection):
        if item in list(names.values()):
            chosen |= {levels for levels, name in names.items() if name == item}
            continue
        if isinstance(item, str) and "=" not in item:
            raise InputError(f"cells: there is no cell {item!r}. There are {nearest(item, names.values())}.")
        settings = (
            spelling("cells", item, {})
            if isinstance(item, str)
            else dict(map(spelled, item, item.values(), strict=True))
        )
        vocabulary = Vocabulary(runs.values())
        for pair in settings.items():
            vocabulary.check("cells", *pair)
        chosen |= {levels for levels, run in runs.items() if has(run, settings)}
    return chosen
