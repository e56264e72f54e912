"""The results, in plain sentences."""

import math
import re
from collections import Counter
from typing import Any

import pandas as pd

from analysis.model.errors import count, listing
from analysis.model.settings import ACROSS_GAMES
from analysis.report.table import decimals_for, number, p_text
from analysis.report.tables import measure_name
from analysis.results import Results
from analysis.stats.intervals import ALPHA

_MOST_SENTENCES = 12


def overview(study: Results) -> str:
    sizes = sorted({len(cell.seeds) for cell in study.grid})
    seeds = count(sizes[0], "seed") if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]} seeds"
    games = study.games[0] if len(study.games) == 1 else count(len(study.games), "game")
    factors = f"factors: {listing(study.factors, 12)}" if study.factors else "no setting varies"
    runs, cells = count(len(study.runs), "run"), count(len(study.grid), "cell")
    return f"{runs} on {games}, in {cells} of {seeds}; {factors}"


def sentences(study: Results, measure: str) -> list[str]:
    effects = study.effects[study.effects["measure"] == measure]
    name = measure_name(study.grid, measure) + " evaluations" * (measure == "best")
    said = []
    if effects.empty:
        said.append("There is nothing to compare yet: each game has one cell. Vary a setting to get effects.")
    elif effects["p"].isna().all():
        said.append("With one seed in a cell there are no intervals, so any difference below may be chance.")
    headlines = _headlines(effects)
    said += [_effect_sentence(row, effects, name) for row in headlines.head(_MOST_SENTENCES).itertuples()]
    if len(headlines) > _MOST_SENTENCES:
        said.append(f"effects.csv has {len(headlines) - _MOST_SENTENCES} more such effects.")
    if len(study.games) == 1:
        top = max(
            (c for c in study.grid if measure in c.samples), key=lambda cell: cell.samples[measure].mean
        )
        lead = (
            f"The highest {name} is that of {study.label(top.levels)}:"
            if len(study.grid) > 1
            else f"The {name} is"
        )
        said.append(f"{lead} {_amount(*top.samples[measure].estimate()[:3])}.")
    if not study.problems.empty:
        statuses = Counter(study.problems["status"])
        if spare := statuses.pop("finished", 0):
            statuses["finished but without a complete grid"] = spare
        said.append(f"Runs that went wrong: {listing(f'{n} {status}' for status, n in statuses.items())}.")
    return said


def _headlines(effects: pd.DataFrame) -> pd.DataFrame:
    """Each factor once, across games if possible, and any other contrast that holds and adds to that."""
    if (effects["game"] == ACROSS_GAMES).any():
        effects = effects[effects["game"] == ACROSS_GAMES]
    term = effects["effect"].astype(str).str.replace(r" \| .*", "", regex=True)
    first = ~pd.DataFrame({"game": effects["game"], "term": term}).duplicated() & (
        effects["kind"] != "interaction"
    )
    shown = effects["p_holm"] < ALPHA
    told = term.isin(term[first & shown])
    extra = effects[~first & shown & ~told]
    return pd.concat([effects[first & shown], extra, effects[first & ~shown]])


def _amount(value: float, low: float, high: float) -> str:
    decimals = decimals_for([value, low, high])
    interval = (
        "" if math.isnan(low) else f" (95% interval {number(low, decimals)} to {number(high, decimals)})"
    )
    return number(value, decimals) + interval


def _factors_in(term: str, separator: str) -> list[str]:
    return re.sub(r"\[.*?\]", "", term).split(separator)


def _effect_sentence(row: Any, effects: pd.DataFrame, measure: str) -> str:
    across = row.game == ACROSS_GAMES
    where = f"Across {row.games} games" if across else f"On {row.game}"
    where += f" (with {row.given.replace('full recipe', 'the rest of the full recipe')})" if row.given else ""
    term = row.effect.partition(" | ")[0]
    amount = (
        _amount(row.estimate, row.ci_low, row.ci_high) + " of the full agent's gain over random play" * across
    )
    if row.kind == "interaction":
        first, *others = _factors_in(term, ":")
        own, *theirs = row.difference.split(" × ")
        depends = " and ".join(f"{factor} {levels}" for factor, levels in zip(others, theirs, strict=False))
        amount += " of raw score" * (not across)
        text = f"{where}, the effect of {first} {own} depends on {depends}: it differs by {amount}"
    else:
        high, _, low = row.difference.partition(" − ")
        factor = "/".join(_factors_in(term, " & "))
        change = f"changes the {measure} by {'+' * (row.estimate > 0)}{amount}"
        if row.ci_low == row.ci_high == 0:
            return f"{where}, {factor}={high} and {low} give the same {measure} in every seed."
        text = f"{where}, {factor}={high} rather than {low} {change}"
    if math.isnan(row.p_holm):
        return f"{text}."
    if row.p_holm < ALPHA:
        text += f". This holds after correction (Holm p {p_text(row.p_holm)})."
    else:
        text += f". That could be chance, given the number of tests (Holm p {p_text(row.p_holm)})."
        if row.detectable > abs(row.estimate):
            detectable = _amount(row.detectable, math.nan, math.nan)
            needs = f"; one this size needs about {row.seeds_needed:,.0f}" * (row.seeds_needed > 0)
            text += f" In a single test, {row.n} seeds detect an effect of {detectable}{needs}."
    if across:
        own = effects[
            (effects["effect"] == row.effect)
            & (effects["game"] != ACROSS_GAMES)
            & (effects["p_holm"] < ALPHA)
        ]
        for word, games in (
            ("Positive", own["game"][own["estimate"] > 0]),
            ("Negative", own["game"][own["estimate"] < 0]),
        ):
            text += f" {word} beyond chance on {listing(games, 5)}." if len(games) else ""
    return text
