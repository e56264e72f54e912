"""Which contrasts a game's cells allow. Knows nothing of scores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from analysis.design.cells import Levels
from analysis.model import paper
from analysis.model.errors import InputError, listing, nearest
from analysis.model.settings import UNSET, as_number, key_name, level_order, value_text

_WITH_AND_WITHOUT = (("on", "off"), ("true", "false"), ("yes", "no"), ("conv", "linear"))
_FULL_AGENT = {"replay": ("on",), "target": ("on",), "q": ("conv", "mlp")}
_HIGHEST_INTERACTION = 3
_MOST_CONTEXTS = 8


class Step(NamedTuple):
    """One factor's level `high` minus its level `low`."""

    factor: int
    high: str
    low: str
    name: str


@dataclass(frozen=True)
class Contrast:
    name: str  # replay, replay:target, history[1], replay | target=on
    kind: str  # main, interaction, simple, joint
    difference: str  # on − off
    given: str  # the other factors that it does not average over
    weights: tuple[tuple[Levels, float], ...]


def checked_reference(
    asked: Mapping[str, object], factors: list[str], cells: Sequence[Levels]
) -> dict[str, str]:
    reference = {key_name(key): value_text(key_name(key), value) for key, value in asked.items()}
    for factor, level in reference.items():
        if factor not in factors:
            raise InputError(
                f"--reference: {factor!r} is no factor here. Factors: {nearest(factor, factors) or 'none'}."
            )
        levels = sorted({cell[factors.index(factor)] for cell in cells}, key=level_order)
        if level not in levels:
            raise InputError(f"--reference: {factor} has no level {level!r}. It has {listing(levels)}.")
    return reference


class Design:
    def __init__(self, factors: list[str], cells: Sequence[Levels], reference: Mapping[str, str]) -> None:
        self.factors, self.cells, self._asked = factors, dict.fromkeys(cells), reference
        # A key that only one part has, such as q.options.width, does not apply to the other parts' cells.
        self._nested = {
            i: (owner, {cell[owner] for cell in cells if cell[i] != UNSET})
            for i, factor in enumerate(factors)
            for owner, name in enumerate(factors)
            if factor.startswith(f"{name}.")
        }
        self.levels = [
            sorted({cell[i] for cell in cells if self._applies(i, cell)} or {UNSET}, key=level_order)
            for i in range(len(factors))
        ]
        self.varying = [i for i, levels in enumerate(self.levels) if len(levels) > 1]
        wanted = tuple(self._reference_level(i) for i in range(len(factors)))
        self.full = self.find(wanted) or min(cells, key=lambda cell: _distance(cell, wanted))
        self.reference = tuple(
            level if self._applies(i, self.full) else wanted[i] for i, level in enumerate(self.full)
        )

    def find(self, levels: Levels) -> Levels | None:
        cell = tuple(level if self._applies(i, levels) else UNSET for i, level in enumerate(levels))
        return cell if cell in self.cells else None

    def moved(self, changes: Mapping[int, str], start: Levels | None = None) -> Levels:
        return tuple(changes.get(i, level) for i, level in enumerate(start or self.reference))

    @cached_property
    def contrasts(self) -> list[Contrast]:
        steps = [step for i in self.varying for step in self._steps(i)]
        found = [self._averaged((step,)) for step in steps]
        terms: list[tuple[Step, ...]] = [(step,) for step in steps]
        for _ in range(_HIGHEST_INTERACTION - 1):
            # Only terms that exist are extended, which keeps one-part-out designs from exploding.
            longer = ((*term, step) for term in terms for step in steps if step.factor > term[-1].factor)
            terms = [term for term in longer if self._weights(term, [self.reference])]
            found += map(self._averaged, terms)
        if len(self.varying) > 1:
            found += [simple for step in steps for simple in self._simple(step)]
        contrasts = [contrast for contrast in found if contrast]
        return contrasts + list(self._joint(contrasts))

    @cached_property
    def left_out(self) -> list[str]:
        """Main effects and two-way interactions that missing cells rule out."""
        have = {contrast.name for contrast in self.contrasts}
        steps = [step for i in self.varying for step in self._steps(i)]
        pairs = [f"{a.name}:{b.name}" for a, b in combinations(steps, 2) if a.factor != b.factor]
        return [name for name in [step.name for step in steps] + pairs if name not in have]

    def _applies(self, factor: int, cell: Levels) -> bool:
        return factor not in self._nested or cell[self._nested[factor][0]] in self._nested[factor][1]

    def _reference_level(self, i: int) -> str:
        """The user's choice, else the paper's switch, else the level that most cells have."""
        factor, levels = self.factors[i], self.levels[i]
        for level in (self._asked.get(factor), *_FULL_AGENT.get(factor, ())):
            if level in levels:
                return level
        cells = Counter(cell[i] for cell in self.cells)
        return max(levels, key=lambda level: (cells[level], level == paper.protocol().get(factor)))

    def _steps(self, i: int) -> Iterator[Step]:
        factor, levels, base = self.factors[i], self.levels[i], self.reference[i]
        for level in levels:
            if level == base:
                continue
            usual = next((pair for pair in _WITH_AND_WITHOUT if set(pair) == {level, base}), None)
            if usual:
                yield Step(i, *usual, factor)
            elif len(levels) > 2:
                yield Step(i, level, base, f"{factor}[{level}]")
            elif factor not in self._asked and None not in map(as_number, levels):
                yield Step(i, levels[1], levels[0], factor)
            else:
                yield Step(i, level, base, factor)

    def _weights(self, term: Sequence[Step], contexts: Sequence[Levels]) -> tuple[tuple[Levels, float], ...]:
        """Empty if a cell is missing, or if the contrast cancels."""
        weights: dict[Levels, float] = defaultdict(float)
        for context, corner in product(contexts, product(*(((s.high, 1), (s.low, -1)) for s in term))):
            cell = self.find(self.moved({s.factor: c[0] for s, c in zip(term, corner, strict=True)}, context))
            if cell is None:
                return ()
            weights[cell] += prod(sign for _, sign in corner) / len(contexts)
        return tuple((cell, weight) for cell, weight in sorted(weights.items()) if abs(weight) > 1e-12)

    def _averaged(self, term: tuple[Step, ...]) -> Contrast | None:
        """Averaged over the largest complete block of cells around the reference."""
        others = [i for i in self.varying if i not in {step.factor for step in term}]
        contexts, held = [self.reference], []
        for i in others:
            blocks = {
                level: [self.moved({i: level}, context) for context in contexts] for level in self.levels[i]
            }
            blocks = {level: block for level, block in blocks.items() if self._weights(term, block)}
            contexts = [context for block in blocks.values() for context in block]
            if len(blocks) < len(self.levels[i]):
                held.append(f"{self.factors[i]}={'/'.join(blocks)}")
        weights = self._weights(term, contexts)
        if not weights or (len(term) == 1 and others and len(contexts) == 1):  # only a simple effect is left
            return None
        differences = [f"{step.high} − {step.low}" for step in term]
        return Contrast(
            ":".join(step.name for step in term),
            "main" if len(term) == 1 else "interaction",
            differences[0] if len(term) == 1 else " × ".join(f"({text})" for text in differences),
            ", ".join(held),
            weights,
        )

    def _simple(self, step: Step) -> Iterator[Contrast]:
        contexts = list(
            dict.fromkeys(self.moved({step.factor: self.reference[step.factor]}, c) for c in self.cells)
        )
        contexts = [context for context in contexts if self._weights([step], [context])]
        if len(contexts) > _MOST_CONTEXTS:
            contexts = [context for context in contexts if _distance(context, self.reference) <= 1]
        for context in sorted(contexts, key=lambda context: _distance(context, self.reference)):
            given = self._describe(context, [i for i in self.varying if i != step.factor])
            weights = self._weights([step], [context])
            yield Contrast(f"{step.name} | {given}", "simple", f"{step.high} − {step.low}", given, weights)

    def _describe(self, context: Levels, shown: list[int]) -> str:
        if len(shown) <= 2:
            return ", ".join(f"{self.factors[i]}={context[i]}" for i in shown)
        changed = [f"{self.factors[i]}={context[i]}" for i in shown if context[i] != self.reference[i]]
        return "full recipe" + (f" but {', '.join(changed)}" if changed else "")

    def _joint(self, contrasts: list[Contrast]) -> Iterator[Contrast]:
        """A cell that no single change reaches can still be set against the full recipe."""
        compared = {cell for contrast in contrasts for cell, _ in contrast.weights} | {self.full}
        for cell in self.cells:
            if cell not in compared:
                changed = [i for i in self.varying if cell[i] != self.full[i]]
                name = " & ".join(f"{self.factors[i]}[{cell[i]}]" for i in changed)
                difference = " − ".join("/".join(side[i] for i in changed) for side in (cell, self.full))
                yield Contrast(name, "joint", difference, "", ((cell, 1.0), (self.full, -1.0)))


def _distance(a: Levels, b: Levels) -> int:
    return sum(x != y for x, y in zip(a, b, strict=True))
