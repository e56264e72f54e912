"""How a game's cells lie around its full agent."""

from collections import Counter
from collections.abc import Mapping, Sequence

from analysis.design.factors import Levels
from analysis.design.parts import ESSENTIAL, PLAIN
from analysis.model import paper
from analysis.model.settings import UNSET, level_order


class Layout:
    def __init__(
        self, factors: Sequence[str], unused: Mapping[Levels, frozenset[str]], reference: Mapping[str, str]
    ) -> None:
        """`unused` has every cell, with the settings that it has no use for."""
        self.factors, self.asked = factors, reference
        # A cell serves every level of a factor that is idle in it.
        self.idle = {cell: self._idle(cell, unused) for cell in unused}
        self.cells = list(unused)
        self._masks = sorted(set(self.idle.values()), key=sorted)
        self.levels = [
            sorted({cell[i] for cell in self.cells if i not in self.idle[cell]} or {UNSET}, key=level_order)
            for i in range(len(factors))
        ]
        self.varying = [i for i, levels in enumerate(self.levels) if len(levels) > 1]
        wanted = tuple(self._reference_level(i) for i in range(len(factors)))
        found = self.find(wanted)
        self.full = min(self.cells, key=lambda cell: distance(cell, wanted)) if found is None else found
        self.reference = self.moved({i: wanted[i] for i in self.idle[self.full]}, self.full)

    def find(self, levels: Levels) -> Levels | None:
        for mask in self._masks:
            cell = self.moved(dict.fromkeys(mask, UNSET), levels) if mask else levels
            if self.idle.get(cell) == mask:
                return cell
        return None

    def moved(self, changes: Mapping[int, str], start: Levels | None = None) -> Levels:
        levels = list(self.reference if start is None else start)
        for i, level in changes.items():
            levels[i] = level
        return tuple(levels)

    def changed(self, a: Levels, b: Levels) -> list[int]:
        """The factors in which two cells differ, among those that both have a use for."""
        idle = self.idle.get(a, frozenset()) | self.idle.get(b, frozenset())
        return [i for i in range(len(a)) if a[i] != b[i] and i not in idle]

    def _idle(self, cell: Levels, unused: Mapping[Levels, frozenset[str]]) -> frozenset[int]:
        def is_idle(i: int, factor: str) -> bool:
            # A key that only one part has, such as q.options.width, means nothing to the other parts.
            owners = (o for o, name in enumerate(self.factors) if factor.startswith(f"{name}."))
            return factor in unused[cell] or any(
                all(other[i] == UNSET for other in unused if other[o] == cell[o]) for o in owners
            )

        return frozenset(
            i for i, factor in enumerate(self.factors) if cell[i] == UNSET and is_idle(i, factor)
        )

    def _reference_level(self, i: int) -> str:
        """The user's choice, else the paper's switch, else the level that most cells have."""
        factor, levels = self.factors[i], self.levels[i]
        for level in (self.asked.get(factor), *ESSENTIAL.get(factor, ())):
            if level in levels:
                return level
        cells = Counter(cell[i] for cell in self.cells)
        usual = (PLAIN | paper.protocol()).get(factor, UNSET)
        return max(levels, key=lambda level: (cells[level], level == usual))


def distance(a: Levels, b: Levels) -> int:
    return sum(x != y for x, y in zip(a, b, strict=True))
