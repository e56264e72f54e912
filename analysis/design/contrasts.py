"""Every contrast that a game's cells allow: main effects, interactions and simple effects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from analysis.design.factors import Levels
from analysis.design.layout import Layout, distance
from analysis.design.parts import WITH_AND_WITHOUT
from analysis.model.settings import as_number

_HIGHEST_INTERACTION = 3
_MOST_CONTEXTS = 8


class Step(NamedTuple):
    """One factor's level `high` minus its level `low`."""

    factor: int
    high: str
    low: str
    name: str


class Contrast(NamedTuple):
    name: str  # replay, replay:target, history[1], replay | target=on
    kind: str  # main, interaction, simple, joint, asked, outside
    difference: str  # on − off
    given: str  # the other factors that it does not average over
    weights: tuple[tuple[Levels, float], ...]

    @property
    def pair(self) -> tuple[Levels, Levels] | None:
        """The two cells, if it is just one minus another."""
        if len(self.weights) != 2:
            return None
        (low, _), (high, weight) = sorted(self.weights, key=lambda term: term[1])
        return (high, low) if abs(weight - 1) < 1e-9 else None


class Contrasts:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @cached_property
    def all(self) -> list[Contrast]:
        steps = [step for i in self.layout.varying for step in self._steps(i)]
        found = [self._averaged((step,)) for step in steps]
        terms: list[tuple[Step, ...]] = [(step,) for step in steps]
        for _ in range(_HIGHEST_INTERACTION - 1):
            # Only terms that exist are extended, which keeps one-part-out designs from exploding.
            longer = ((*term, step) for term in terms for step in steps if step.factor > term[-1].factor)
            terms = [term for term in longer if self._weights(term, [self.layout.reference])]
            found += map(self._averaged, terms)
        if len(self.layout.varying) > 1:
            found += [simple for step in steps for simple in self._simple(step)]
        contrasts = [contrast for contrast in found if contrast]
        return contrasts + list(self._joint(contrasts))

    @cached_property
    def left_out(self) -> list[str]:
        """Main effects and two-way interactions that missing cells rule out."""
        if all(self.layout.find(levels) is not None for levels in product(*self.layout.levels)):
            return []  # what is not there means nothing, as `double` does without a target network
        have = {contrast.name for contrast in self.all}
        steps = [step for i in self.layout.varying for step in self._steps(i)]
        pairs = [f"{a.name}:{b.name}" for a, b in combinations(steps, 2) if a.factor != b.factor]
        return [name for name in [step.name for step in steps] + pairs if name not in have]

    def _steps(self, i: int) -> Iterator[Step]:
        factor, levels, base = self.layout.factors[i], self.layout.levels[i], self.layout.reference[i]
        for level in levels:
            if level == base:
                continue
            usual = next((pair for pair in WITH_AND_WITHOUT if set(pair) == {level, base}), None)
            if usual:
                yield Step(i, *usual, factor)
            elif len(levels) > 2:
                yield Step(i, level, base, f"{factor}[{level}]")
            elif factor not in self.layout.asked and None not in map(as_number, levels):
                yield Step(i, levels[1], levels[0], factor)
            else:
                yield Step(i, level, base, factor)

    def _weights(self, term: Sequence[Step], contexts: Sequence[Levels]) -> tuple[tuple[Levels, float], ...]:
        """Empty if a cell is missing, or if the contrast cancels."""
        weights: dict[Levels, float] = defaultdict(float)
        for context, corner in product(contexts, product(*(((s.high, 1), (s.low, -1)) for s in term))):
            cell = self.layout.find(
                self.layout.moved({s.factor: c[0] for s, c in zip(term, corner, strict=True)}, context)
            )
            if cell is None or (len(term) > 1 and any(s.factor in self.layout.idle[cell] for s in term)):
                return ()
            weights[cell] += prod(sign for _, sign in corner) / len(contexts)
        return tuple((cell, weight) for cell, weight in sorted(weights.items()) if abs(weight) > 1e-12)

    def _averaged(self, term: tuple[Step, ...]) -> Contrast | None:
        """Averaged over the largest complete block of cells around the reference."""
        others = [i for i in self.layout.varying if i not in {step.factor for step in term}]
        contexts, held = [self.layout.reference], []
        for i in others:
            blocks = {
                level: [self.layout.moved({i: level}, context) for context in contexts]
                for level in self.layout.levels[i]
            }
            blocks = {level: block for level, block in blocks.items() if self._weights(term, block)}
            contexts = [context for block in blocks.values() for context in block]
            if len(blocks) < len(self.layout.levels[i]):
                held.append(f"{self.layout.factors[i]}={'/'.join(blocks)}")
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
            dict.fromkeys(
                self.layout.moved({step.factor: self.layout.reference[step.factor]}, c)
                for c in self.layout.cells
            )
        )
        contexts = [context for context in contexts if self._weights([step], [context])]
        if len(contexts) > _MOST_CONTEXTS:
            contexts = [context for context in contexts if distance(context, self.layout.reference) <= 1]
        for context in sorted(contexts, key=lambda context: distance(context, self.layout.reference)):
            given = self._describe(context, [i for i in self.layout.varying if i != step.factor])
            weights = self._weights([step], [context])
            yield Contrast(f"{step.name} | {given}", "simple", f"{step.high} − {step.low}", given, weights)

    def _describe(self, context: Levels, shown: list[int]) -> str:
        if len(shown) <= 2:
            return ", ".join(f"{self.layout.factors[i]}={context[i]}" for i in shown)
        changed = [
            f"{self.layout.factors[i]}={context[i]}" for i in shown if context[i] != self.layout.reference[i]
        ]
        return "full recipe" + (f" but {', '.join(changed)}" if changed else "")

    def _joint(self, contrasts: list[Contrast]) -> Iterator[Contrast]:
        """A cell that no single change reaches can still be set against the full recipe."""
        compared = {cell for contrast in contrasts for cell, _ in contrast.weights} | {self.layout.full}
        for cell in self.layout.cells:
            if cell not in compared:
                changed = self.layout.changed(cell, self.layout.full)
                name = " & ".join(f"{self.layout.factors[i]}[{cell[i]}]" for i in changed)
                difference = " − ".join(
                    "/".join(side[i] for i in changed) for side in (cell, self.layout.full)
                )
                yield Contrast(name, "joint", difference, "", ((cell, 1.0), (self.layout.full, -1.0)))
