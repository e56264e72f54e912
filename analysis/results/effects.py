"""Estimates each contrast in each game and across games, and corrects for how many there are."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from analysis.design.cells import Levels
from analysis.design.contrasts import Contrast, Design
from analysis.model import paper
from analysis.model.errors import listing
from analysis.model.options import DIAGNOSTICS
from analysis.model.settings import ACROSS_GAMES
from analysis.results.scores import Baseline, Scored
from analysis.stats import intervals
from analysis.stats.samples import Combination, Sample, combine, combine_across_games, shared_seeds

COLUMNS = (
    *("game", "measure", "effect", "estimate", "ci_low", "ci_high", "p_holm", "p", "kind", "difference"),
    *("given", "n", "games", "method", "scale", "detectable", "seeds_needed"),
)
Terms = list[tuple[float, Sample]]


class Span(NamedTuple):
    """The full agent's score minus random play's: a constant, plus whatever had to be estimated."""

    constant: float
    terms: Terms

    def value(self, seeds: tuple[str, ...] | None = None) -> float:
        return self.constant + _mean(self.terms, seeds)


def effect_rows(
    cells: Sequence[Scored],
    designs: Mapping[str, Design],
    baselines: Mapping[str, Baseline],
    measure: str,
    notes: list[str],
) -> list[dict[str, Any]]:
    """One Holm family: every contrast of every game, on one measure."""
    games: dict[str, dict[Levels, Scored]] = defaultdict(dict)
    for cell in cells:
        if measure in cell.samples:
            games[cell.game][cell.levels] = cell
    spans = _spans(games, designs, baselines, measure, notes) if len(games) > 1 else {}
    rows, scaled = [], defaultdict(list)
    for game, own in games.items():
        samples = {levels: cell.samples[measure] for levels, cell in own.items()}
        for contrast, terms in _estimable(designs[game], samples):
            rows.append(_row(game, contrast, combine(terms), 1, "raw score"))
            if game in spans:
                scaled[contrast].append((terms, spans[game]))
    across = [
        _row(ACROSS_GAMES, contrast, _across_games(parts), len(parts), "random 0, full agent 1")
        for contrast, parts in scaled.items()
        if len(parts) > 1
    ]
    return _corrected(across + rows, measure)


def diagnostic_rows(cells: Sequence[Scored], designs: Mapping[str, Design]) -> list[dict[str, Any]]:
    """A Holm family for each diagnostic. Their units differ between games, so none is averaged across them."""
    rows = []
    for name in DIAGNOSTICS:
        family = []
        for game, design in designs.items():
            samples = {
                c.levels: c.diagnostics[name] for c in cells if c.game == game and name in c.diagnostics
            }
            family += [_row(game, c, combine(terms), 1, "raw") for c, terms in _estimable(design, samples)]
        rows += _corrected(family, name)
    return rows


def _estimable(design: Design, samples: Mapping[Levels, Sample]) -> Iterator[tuple[Contrast, Terms]]:
    for contrast in design.contrasts:
        if all(levels in samples for levels, _ in contrast.weights):
            yield contrast, [(weight, samples[levels]) for levels, weight in contrast.weights]


def _corrected(rows: list[dict[str, Any]], measure: str) -> list[dict[str, Any]]:
    for row, adjusted in zip(rows, intervals.holm([row["p"] for row in rows]), strict=True):
        row |= {"measure": measure, "p_holm": adjusted}
    return rows


def _row(game: str, contrast: Contrast, result: Combination, games: int, scale: str) -> dict[str, Any]:
    estimate = result.estimate
    return {
        "game": game,
        "effect": contrast.name,
        "estimate": estimate.value,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "p": estimate.p,
        "kind": contrast.kind,
        "difference": contrast.difference,
        "given": contrast.given,
        "n": result.n,
        "games": games,
        "method": "paired" if result.paired else "welch",
        "scale": scale,
        "detectable": intervals.smallest_detectable(estimate),
        "seeds_needed": intervals.seeds_needed(estimate.value, estimate.se * math.sqrt(result.n)),
    }


def _mean(terms: Terms, seeds: tuple[str, ...] | None) -> float:
    return sum(weight * float(sample.at(seeds or sample.seeds)[0].mean()) for weight, sample in terms)


def _across_games(parts: list[tuple[Terms, Span]]) -> Combination:
    """The mean over games of effect / span. An estimated span adds its own noise, by the delta method."""
    seeds = shared_seeds([sample for terms, span in parts for _, sample in terms + span.terms])
    total: Terms = []
    offset = 0.0
    for terms, span in parts:
        width = span.value(seeds)
        share, ratio = 1 / (width * len(parts)), _mean(terms, seeds) / width
        total += [(weight * share, sample) for weight, sample in terms]
        total += [(-weight * share * ratio, sample) for weight, sample in span.terms]
        offset += share * ratio * (width - span.constant)  # the added terms bring spread, but move nothing
    return combine_across_games(total, offset)


def _spans(
    games: Mapping[str, Mapping[Levels, Scored]],
    designs: Mapping[str, Design],
    baselines: Mapping[str, Baseline],
    measure: str,
    notes: list[str],
) -> dict[str, Span]:
    spans, flat, from_zero = {}, [], []
    for game, own in games.items():
        full = own.get(designs[game].full)
        if full is None or not designs[game].contrasts:
            continue
        atari = paper.game_of(full.settings)
        top = paper.printed(3, atari, "replay_target") or paper.printed(2, atari, "dqn_mean")
        terms: Terms = [] if top is not None else [(1.0, full.samples[measure])]
        if game not in baselines:
            if full.start is None:
                from_zero.append(game)
            else:
                terms.append((-1.0, full.start))
        span = Span((top or 0.0) - (baselines[game].random if game in baselines else 0.0), terms)
        noise = np.nan_to_num(combine(terms).estimate.se) if terms else 0.0
        if span.value() > 2 * noise:
            spans[game] = span
        else:
            flat.append(game)
    if flat:
        notes.append(
            f"Left out of the {measure} effects across games, because the full agent does not clearly beat "
            f"random play: {listing(flat)}."
        )
    if from_zero:
        notes.append(
            f"No step-0 score or baseline, so random play is taken to score 0 on {listing(from_zero)}. "
            "--baselines gives the real scores."
        )
    return spans
