"""Tables of the primary comparisons, and of all effects."""

import math
from collections import defaultdict
from collections.abc import Iterable

from analysis.model.errors import count
from analysis.model.settings import ACROSS_GAMES
from analysis.report import frames, words
from analysis.report.table import Entry, Table, decimals_for, estimate_entry, number, p_text
from analysis.results import Results
from analysis.results.effects import PRIMARY_MEASURES, Effect
from analysis.stats.intervals import ALPHA, Estimate

_UNCORRECTED = "The 95% intervals are not corrected."


def comparisons_table(results: Results, with_improvement: bool = True) -> Table | None:
    groups = words.by_part(results)
    if not groups:
        return None
    shown = [comparison for group in groups for comparison in group]
    measures = [m for m in PRIMARY_MEASURES if any(m in c.effects for c in shown)]
    has_contexts = len({c.change.base for c in shown if c.change.part}) > 1
    has_games = len({c.lead.game for c in shown}) > 1
    decimals = {
        game: 2
        if game == ACROSS_GAMES
        else _decimals(e for c in shown if c.lead.game == game for e in c.worth.values())
        for game in {c.lead.game for c in shown}
    }
    rows = []
    for group in groups:
        for c in group:
            names = [words.title(results, c.change) * (c is group[0])]
            names += [words.context(results, c.change) * bool(c.change.part)] * has_contexts
            row = [*map(Entry, names + [results.names.game(c.lead.game)] * has_games)]
            for measure in measures:
                if measure in c.effects and not c.obstacle:
                    row += [
                        estimate_entry(c.worth[measure], decimals[c.lead.game]),
                        _p_entry(c.effects[measure]),
                    ]
                else:
                    row += [Entry("–")] * 2
            rows.append(
                [*row, *[estimate_entry(c.improvement, 2)] * with_improvement, Entry(str(c.lead.result.n))]
            )
    names = ["Part"] + [""] * has_contexts + ["Game"] * has_games
    scores = [
        text for m in measures for text in ({"final": "Final score", "auc": "Over training"}[m], "Holm p")
    ]
    effects = [effect for c in shown for effect in c.effects.values()]
    notes = [
        f"{words.subtraction(shown)} [95% interval].",
        *[f"Across games, in {words.SCALES.get(results.scale)}."] * (ACROSS_GAMES in decimals),
        f"* Holm p < {ALPHA} over the {count(_tests(effects), 'primary test')}.",
        *[f"= Less than the margin of {results.options.margin}."] * any(e.is_negligible for e in effects),
        *[f"P(better): the probability that {words.better_run(shown)}."] * with_improvement,
    ]
    header, frame = (
        [*names, *scores, *["P(better)"] * with_improvement, "n"],
        frames.effect_rows(results, effects),
    )
    return Table("What each part is worth", [header], rows, frame, notes, text_columns=len(names))


def _decimals(estimates: Iterable[Estimate]) -> int:
    """By the intervals' ends too, so that an effect near zero does not look precise."""
    return decimals_for(value for estimate in estimates for value in estimate[:3])


def _p_entry(effect: Effect) -> Entry:
    return Entry(p_text(effect.p_holm) + "*" * effect.holds + "=" * effect.is_negligible)


def _tests(effects: list[Effect]) -> int:
    return sum(not math.isnan(effect.p_holm) for effect in effects)


def by_game(results: Results, measure: str) -> dict[str, list[Effect]]:
    games = defaultdict(list)
    for effect in results.effects:
        if effect.measure == measure:
            games[effect.game].append(effect)
    return games


def effect_name(results: Results, effect: Effect) -> tuple[str, str]:
    """Its name and the levels that it subtracts."""
    name, kind, difference, given, _ = effect.contrast
    if kind == "asked":
        return " vs ".join(map(results.names.cell, effect.contrast.pair or ())), "first − second"
    name += f" | {given}" * bool(given and kind != "simple")
    return results.names.relabelled(name), "interaction" if kind == "interaction" else difference


def effects_table(results: Results, measure: str, games: dict[str, list[Effect]]) -> Table:
    shown = [effect for own in games.values() for effect in own]
    several, tested, mixed = len(games) > 1, _tests(shown) > 0, any(effect.primary for effect in shown)
    rows = []
    for game, own in games.items():
        decimals = _decimals(effect.estimate for effect in own)
        for effect in own:
            names = [results.names.game(game) * (effect is own[0])] * several + [
                *effect_name(results, effect)
            ]
            names += ["primary" if effect.primary else "exploratory"] * mixed
            power = [Entry(number(effect.detectable, decimals)), Entry(number(effect.seeds_needed, 0))]
            numbers = [estimate_entry(effect.estimate, decimals), Entry(str(effect.result.n))]
            rows.append([*map(Entry, names), *numbers, *[_p_entry(effect), *power] * tested])
    names = ["Game"] * several + ["Effect", "Difference"] + ["Family"] * mixed
    header = [*names, "Estimate", "n"] + ["Holm p", "Detects", "Needs n"] * tested
    where = "".join(
        " across games" if g == ACROSS_GAMES else f" on {results.names.game(g)}" for g in games if not several
    )
    cells = results.cells if several else results.games.get(next(iter(games), ""), results.cells)
    title = f"{'Effects' if mixed else 'Exploratory effects'}{where}: {words.measure_name(cells, measure)}"
    return Table(
        title, [header], rows, frames.effect_rows(results, shown), _notes(results, shown), len(names)
    )


def _notes(results: Results, shown: list[Effect]) -> list[str]:
    across, tested = [e for e in shown if e.game == ACROSS_GAMES], _tests(shown) > 0
    applies = {
        f"Across games, in {words.SCALES.get(results.scale)}.": across,
        f"Those rows average the {words.span(len(e.setups) for e in across)} of {len(results.design.games)} "
        "games that have their cells.": any(len(e.setups) < len(results.design.games) for e in across),
        "A game's effects are in raw score.": len(across) < len(shown),
        "An interaction is the difference of those differences, and depends on the scale.": any(
            effect.contrast.kind == "interaction" for effect in shown
        ),
        f"* Holm p < {ALPHA}. The primary tests are one family, and each measure's exploratory tests another. "
        f"Only primary tests make findings. {_UNCORRECTED}": tested,
        "Detects: the smallest effect that one test finds with 80% power. Needs n: the seeds for that power "
        "if the estimate is true.": tested,
        "Cells without shared seeds are compared unpaired.": tested
        and not all(e.result.paired for e in shown),
        "An effect that cannot be attributed has no interval and no p-value.": any(
            e.setups[0].obstacle for e in shown
        ),
    }
    return [note for note, rows in applies.items() if rows]
