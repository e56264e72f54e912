"""The results, in a researcher's words. Only primary comparisons make findings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.design.names import FULL_AGENT
from analysis.model.errors import count, listing
from analysis.model.settings import ACROSS_GAMES
from analysis.report import verdicts, words
from analysis.report.table import decimals_for, number, p_text, signed
from analysis.report.words import capital, joined
from analysis.results import Results
from analysis.results.comparisons import Comparison
from analysis.results.scaling import RANKS

_MOST_GAMES = 5
_SYMPTOMS = {
    "overestimation": "Q exceeds the return that follows by",
    "batch_similarity": "the states of a batch have a similarity of",
    "target_drift": "an update moves the TD targets by",
    "q_error": "the error against Q* is",
}


class Finding(NamedTuple):
    headline: str
    numbers: str = ""
    aside: str = ""  # the diagnostics, and each game's scores
    caveats: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def sentences(results: Results) -> list[str]:
    return [*warnings(results), *map(str, findings(results)), *closing(results)]


def warnings(results: Results) -> Iterator[str]:
    """What comes before any finding."""
    if results.options.partial:
        runs, absent = results.design.runs, len(results.record.absent) if results.record else 0
        done = sum(run.status in ("finished", "diverged") for run in runs)
        stage = (
            "tuning run"
            if results.record and results.record.search and not results.record.search.winners
            else "run"
        )
        yield (
            f"Curves so far: {done:,} of {count(len(runs) + absent, stage)} have ended. "
            "No finding is made from a partial study."
        )
    for is_random_play in (True, False):
        if own := [entry for entry in results.unlearned if entry.floor.is_random_play == is_random_play]:
            games = [
                f"{results.names.game_in_text(cell.game)} ({_against((final.value, floor.score), 'against')})"
                for cell, final, floor in own
            ]
            is_ahead = any(results.options.sign * (final.value - floor.score) > 0 for _, final, floor in own)
            name = results.names.given_name(own[0].cell.levels) or FULL_AGENT
            yield (
                f"{capital(words.cell_in_a_sentence(results, name))} did not {'clearly ' * is_ahead}beat "
                f"{'random play' if is_random_play else 'its untrained network'} on {joined(games, _MOST_GAMES)}, "
                "so the comparisons there say little about an agent that has learned."
            )


def answer(results: Results) -> list[str]:
    """Which parts help, which hurt and which are open, if there are several."""
    groups = words.by_part(results)
    said = defaultdict(list)
    for group in groups:
        change = group[0].change
        name = change.part or words.against(
            *(words.cell_in_a_sentence(results, s) for s in words.sides(results, change))
        )
        said[verdicts.summary(group, results.options.sign)].append(name)
    lines = (f"{verdict}: {joined(said[verdict], 10)}." for verdict in verdicts.SUMMARIES if verdict in said)
    return list(lines) if len(groups) > 1 else []


def findings(results: Results) -> list[Finding]:
    def weight(group: list[Comparison]) -> bool:
        return not any(comparison.split for comparison in group)

    found = [_finding(results, group) for group in sorted(words.by_part(results), key=weight)]
    unanswered = results.design.unanswered
    is_narrowed = results.flags.where and not results.flags.compare  # the user has set those questions aside
    if unanswered and not is_narrowed and not results.options.partial:
        cells = (" ".join(map("=".join, side.items())) for sides in unanswered.values() for side in sides)
        advice = f"No game has finished runs of both cells. Run {_some(list(dict.fromkeys(cells)))}."
        found.append(Finding(f"No finding for {_some(list(unanswered))}.", advice))
    return found


def _some(items: Sequence[str], most: int = 3) -> str:
    return "; ".join(items[:most]) + f"; and {len(items) - most} more" * (len(items) > most)


def closing(results: Results) -> Iterator[str]:
    if results.options.partial:
        return
    if not results.effects:
        yield "There is nothing to compare yet: each game has one cell. Vary a setting to get effects."
    elif not results.comparisons and not results.design.unanswered:
        yield "No cell differs from the full agent in one part alone, so there is no finding. See --compare."
    if len(results.cells) == 1:
        value, low, high, *_ = results.cells[0].estimates["final"]
        decimals = decimals_for([value, low, high])
        interval = f" (95% interval {number(low, decimals)} to {number(high, decimals)})" * (
            not math.isnan(low)
        )
        yield f"The final score is {number(value, decimals)}{interval}."
    if any(comparison.lead.game == ACROSS_GAMES for comparison in results.comparisons):
        yield f"Differences across games are in {words.SCALES[results.scale]}."
    if stop := stopping(results):
        yield stop
    statuses = Counter(problem.status for problem in results.design.problems)
    if spare := statuses.pop("finished", 0):
        statuses["finished but without a complete grid"] = spare
    statuses["not started"] = len(results.record.absent) if results.record else 0
    del statuses["pilot"], statuses["incomplete set"]  # a note tells of these
    if statuses := +statuses:
        yield f"Runs that went wrong or are not done: {listing(f'{n:,} {status}' for status, n in statuses.items())}."


def stopping(results: Results) -> str:
    until = results.record.until if results.record else None
    if not until:
        return ""
    goal = f"every primary interval was at most {until['width']:g} wide"
    return {
        "width": f"Seeds were added until {goal}.",
        "max_seeds": f"Adding seeds stopped at the limit of {until['max_seeds']} a cell, before {goal}.",
    }.get(until.get("stopped") or "", "The study has not finished adding seeds.")


def _finding(results: Results, group: list[Comparison]) -> Finding:
    headline = verdicts.headline(results, group)
    if group[0].obstacle:
        return Finding(headline, f"{capital(group[0].obstacle)}.")
    numbers, asides, caveats = [], [], []
    for comparison in group:
        where = f"{capital(words.context(results, comparison.change))}. " * (len(group) > 1)
        numbers.append(where + " ".join(_numbers(results, comparison)))
        if aside := " ".join(_asides(results, comparison)):
            asides.append(where + aside)
        caveats += [
            text if all(text in c.caveats for c in group) else where + text for text in comparison.caveats
        ]
    return Finding(headline, " ".join(numbers), " ".join(asides), " ".join(dict.fromkeys(caveats)))


def _against(pair: Sequence[float], word: str = "and", names: tuple[str, str] = ("", "")) -> str:
    (having, lacking), decimals = pair, _decimals(pair)
    return f"{number(having, decimals)}{names[0]} {word} {number(lacking, decimals)}{names[1]}"


def _side_phrases(results: Results, comparison: Comparison) -> tuple[str, str]:
    having, lacking = words.sides(results, comparison.change)
    if comparison.change.part:
        return f" {having}", f" {lacking}"
    return (
        f" for {words.cell_in_a_sentence(results, having)}",
        f" for {words.cell_in_a_sentence(results, lacking)}",
    )


def _numbers(results: Results, comparison: Comparison) -> Iterator[str]:
    """A sentence for each measure. The second leaves out what the first has said."""
    for measure, estimate in comparison.worth.items():
        effect, is_first = comparison.effects[measure], measure == "final"
        name = "Final score" if is_first else "Mean over training"
        if effect.game == ACROSS_GAMES:
            unit = " in pooled rank" * (is_first and results.scale == RANKS)
            lead = (
                f"{name}{f' across {len(effect.setups)} games' * is_first}: {signed(estimate.value, 2)}{unit}"
            )
            decimals = 2
        else:
            means = comparison.scores[measure][effect.game]
            where = f" on {results.names.game_in_text(effect.game)}" * (is_first and len(results.games) > 1)
            both = _against(means, names=_side_phrases(results, comparison) if is_first else ("", ""))
            decimals = _decimals(means)
            lead = f"{name}{where} {both}, a difference of {signed(estimate.value, decimals)}"
        if math.isnan(estimate.low):
            yield f"{lead}."
        else:
            interval = " to ".join(number(bound, decimals) for bound in estimate[1:3])
            p = "< 0.001" if effect.p_holm < 0.001 else f"= {p_text(effect.p_holm)}"
            yield f"{lead} ({'95% interval ' * is_first}{interval}; Holm p {p})."


def _decimals(pair: Sequence[float]) -> int:
    """Two figures are enough for scores below 1, unless the difference would vanish."""
    decimals = decimals_for(pair)
    return decimals - 1 if decimals > 2 and abs(pair[0] - pair[1]) >= 10 ** (1 - decimals) else decimals


def _asides(results: Results, comparison: Comparison) -> Iterator[str]:
    having, lacking = _side_phrases(results, comparison)
    if comparison.lead.game == ACROSS_GAMES:
        scores = [
            f"{results.names.game_in_text(g)} {_against(pair)}"
            for g, pair in comparison.scores["final"].items()
        ]
        yield f"Final scores{having} and{lacking}: {_some(scores, _MOST_GAMES)}."
    for name, game, having_mean, lacking_mean in comparison.symptoms[:1]:
        where = f" on {results.names.game_in_text(game)}" * (len(results.games) > 1)
        yield f"Diagnostics{where}: {_SYMPTOMS[name]} {_against((having_mean, lacking_mean), names=(having, lacking))}."
