"""Which comparisons are primary. Only they make findings."""

from collections.abc import Sequence

from analysis.design.asking import Question, Spelling
from analysis.design.cells import Cell
from analysis.design.contrasts import Contrast, Contrasts
from analysis.design.factors import Levels
from analysis.design.layout import Layout
from analysis.model.runs import Run
from analysis.model.settings import UNSET


def one_part_changed(contrasts: Contrasts, written_down: bool) -> list[Contrast]:
    """The full agent against each neighbour. In a named study, each variant counts as one change."""
    layout = contrasts.layout
    found: dict[frozenset[Levels], Contrast] = {}
    for contrast in contrasts.all:
        pair = contrast.pair
        if pair and layout.full in pair and (written_down or len(layout.changed(*pair)) == 1):
            found.setdefault(frozenset(pair), contrast)
    return list(found.values())


def against_outside(layout: Layout, outside: Sequence[Cell]) -> list[Contrast]:
    """Each cell of another tool, against the full agent."""
    names = (spelled_out(layout.factors, cell.levels) for cell in outside)
    return [
        Contrast(name, "outside", f"{name} − ablate", "", ((cell.levels, 1.0), (layout.full, -1.0)))
        for name, cell in zip(names, outside, strict=True)
    ]


def asked(question: Question, layout: Layout, cells: Sequence[Cell]) -> Contrast | None:
    """None if the game lacks one of the two cells."""
    left, right = (find_cell(side, layout, cells) for side in (question.left, question.right))
    if left is None or right is None or left == right:
        return None
    difference = " − ".join(
        "/".join(side[i] for i in layout.changed(left, right) if side[i] != UNSET) for side in (left, right)
    )
    return Contrast(question.text, "asked", difference, "", ((left, 1.0), (right, -1.0)))


def find_cell(spelling: Spelling, layout: Layout, cells: Sequence[Cell]) -> Levels | None:
    """The factors that are not spelled are as in the full agent."""
    wanted = layout.find(
        layout.moved({i: spelling[f] for i, f in enumerate(layout.factors) if f in spelling})
    )
    wanted = layout.full if spelling == {"tool": "ablate"} else wanted
    for cell in cells:
        if (cell.levels == wanted or spelling.keys() & set(cell.first.named_by)) and has(
            cell.first, spelling
        ):
            return cell.levels
    return None


def has(run: Run, spelling: Spelling, apart_from: Sequence[str] = ()) -> bool:
    """Whether it has those settings, or no use for them."""
    settings = {"tool": run.tool} | run.settings
    return all(k in run.unused or k in apart_from or settings.get(k, UNSET) == v for k, v in spelling.items())


def spelled_out(factors: Sequence[str], levels: Levels, separator: str = ", ") -> str:
    return separator.join(f"{f}={level}" for f, level in zip(factors, levels, strict=True) if level != UNSET)
