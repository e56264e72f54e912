"""Everything that a finding rests on: one primary comparison, on both measures and in every game."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analysis.design import Design
from analysis.design.names import Change
from analysis.model.settings import ACROSS_GAMES
from analysis.results.caveats import caveats
from analysis.results.effects import PRIMARY_MEASURES, Effect, Setup, in_game
from analysis.stats.intervals import ALPHA, Estimate
from analysis.stats.samples import Sample, shared_seeds
from analysis.stats.scales import probability_of_improvement

# The diagnostics that can explain a finding, most telling first, with the beginnings of the factors they bear on.
_TELLING = {
    "overestimation": ("",),
    "batch_similarity": ("replay", "actors", "update_every", "batch_size"),
    "target_drift": ("target", "q.norm", "double", "munchausen"),
    "q_error": ("",),
}


class Symptom(NamedTuple):
    """A diagnostic that is clearly more than twice as large in one cell, and never so in the other."""

    diagnostic: str
    game: str  # the first where it is
    having: float
    lacking: float


class Split(NamedTuple):
    """The games disagree. An empty side stands for the average across games."""

    measure: str
    better_on: list[str]
    worse_on: list[str]


@dataclass(frozen=True)
class Comparison:
    """All its differences are `change.having` minus `change.lacking`."""

    change: Change
    effects: dict[str, Effect]  # by measure: across games, or in the only one
    worth: dict[str, Estimate]
    scores: dict[str, dict[str, tuple[float, float]]]  # by measure and game: both cells' means
    split: Split | None
    improvement: Estimate  # the probability that a run with the part ends better than one without
    symptoms: tuple[Symptom, ...]
    caveats: tuple[str, ...]
    obstacle: str

    @property
    def lead(self) -> Effect:
        return self.effects["final"]

    @property
    def games(self) -> list[str]:
        return [setup.game for setup in self.lead.setups]


def find_comparisons(
    setups: Sequence[list[Setup]], effects: Sequence[Effect], design: Design, sign: int
) -> list[Comparison]:
    rows = defaultdict(list)
    for effect in effects:
        if effect.setups[0].is_primary and effect.measure in PRIMARY_MEASURES:
            rows[id(effect.setups[0])].append(effect)
    found = [
        _comparison(own, [effect for setup in own for effect in rows[id(setup)]], design, sign)
        for own in setups
        if own[0].is_primary
    ]
    names = design.names

    def order(comparison: Comparison) -> tuple[object, ...]:
        change = comparison.change
        changed = names.layout.changed(names.role(change.having), names.role(change.lacking))
        return (
            change.variant in names.outside,
            len(changed),
            min(map(names.factor_order, changed), default=()),
        )

    return found if found and found[0].lead.contrast.kind == "asked" else sorted(found, key=order)


def _comparison(setups: list[Setup], rows: list[Effect], design: Design, sign: int) -> Comparison:
    primary = {effect.measure: effect for effect in rows if effect.primary}
    lead = primary["final"]
    high, low = lead.contrast.pair  # type: ignore[misc]
    change = design.names.change(high, low)
    turn = 1 if change.having == high else -1
    pairs = {m: {setup.game: _sides(setup, m, turn) for setup in e.setups} for m, e in primary.items()}
    helps = {turn * sign * effect.estimate.value > 0 for effect in primary.values() if effect.holds}
    # A diagnostic that is worse in the better cell explains nothing.
    symptoms = (
        s
        for s in _symptoms(lead.setups, turn, design.roles.factors)
        if helps != {abs(s.having) > abs(s.lacking)}
    )
    obstacle = lead.setups[0].obstacle
    improving = [pair[::sign] for pair in pairs["final"].values()]
    return Comparison(
        change,
        primary,
        {measure: _turned(effect.estimate, turn) for measure, effect in primary.items()},
        {m: {game: _means(pair, len(own) == 1) for game, pair in own.items()} for m, own in pairs.items()},
        _split(rows, turn * sign),
        Estimate(math.nan) if obstacle else probability_of_improvement(improving),  # type: ignore[arg-type]
        () if obstacle else tuple(symptoms),
        () if obstacle else tuple(caveats(setups, turn > 0, design)),
        obstacle,
    )


def _sides(setup: Setup, name: str, turn: int) -> tuple[Sample, Sample]:
    (_, lacking), (_, having) = sorted(setup.terms(name), key=lambda term: turn * term[0])
    return having, lacking


def _means(pair: tuple[Sample, Sample], paired: bool) -> tuple[float, float]:
    """On the seeds that the difference rests on."""
    seeds = shared_seeds(pair) if paired else None
    having, lacking = (float(sample.at(seeds or sample.seeds)[0].mean()) for sample in pair)
    return having, lacking


def _turned(estimate: Estimate, turn: int) -> Estimate:
    value, low, high, *rest = estimate
    return estimate if turn > 0 else Estimate(-value, -high, -low, *rest)


def _split(rows: list[Effect], direction: int) -> Split | None:
    """The games where it is clearly better and clearly worse, if there are both, or one opposes the average."""
    for measure in PRIMARY_MEASURES:
        own = [effect for effect in rows if effect.measure == measure and effect.game != ACROSS_GAMES]
        # Among many games some are clear by chance, so the bar rises from the fourth on.
        clear = [effect for effect in own if effect.estimate.p < ALPHA * min(1, 3 / len(own))]
        overall = [effect for effect in rows if effect.measure == measure and effect.primary and effect.holds]
        if len({effect.estimate.value > 0 for effect in clear + overall}) == 2:
            better = [effect.game for effect in clear if direction * effect.estimate.value > 0]
            return Split(measure, better, [effect.game for effect in clear if effect.game not in better])
    return None


def _symptoms(setups: Sequence[Setup], turn: int, factors: Sequence[str]) -> Iterator[Symptom]:
    a, b = (cell.levels for cell in setups[0].cells)
    changed = [factor for factor, x, y in zip(factors, a, b, strict=True) if x != y]
    for name in (name for name, bearing in _TELLING.items() if any(f.startswith(bearing) for f in changed)):
        clear = []
        for setup in setups:
            if (effect := in_game(setup, name)) and effect.estimate.p < ALPHA / (len(_TELLING) * len(setups)):
                having, lacking = _means(_sides(setup, name, turn), True)
                if max(abs(having), abs(lacking)) > 2 * min(abs(having), abs(lacking)):
                    clear.append(Symptom(name, setup.game, having, lacking))
        if len({symptom.having > symptom.lacking for symptom in clear}) == 1:
            yield clear[0]
