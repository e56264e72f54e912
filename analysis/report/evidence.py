"""The numbers behind a finding, as sentences."""

import math
from collections.abc import Iterator, Sequence

from analysis.model.settings import ACROSS_GAMES
from analysis.report import words
from analysis.report.table import decimals_for, number, p_text, signed
from analysis.report.words import quoted
from analysis.results import Results
from analysis.results.comparisons import Comparison
from analysis.results.scaling import RANKS

MOST_GAMES = 5
_SYMPTOMS = {
    "overestimation": "Q exceeds the return that follows by",
    "batch_similarity": "the states of a batch have a similarity of",
    "target_drift": "an update moves the TD targets by",
    "q_error": "the error against Q* is",
}


def both(pair: Sequence[float], word: str = "and", names: tuple[str, str] = ("", "")) -> str:
    (having, lacking), decimals = pair, _decimals(pair)
    return f"{number(having, decimals)}{names[0]} {word} {number(lacking, decimals)}{names[1]}"


def _side_phrases(results: Results, comparison: Comparison) -> tuple[str, str]:
    having, lacking = words.sides(results, comparison.change)
    if comparison.change.part:
        return f" {having}", f" {lacking}"
    return (
        f" for {quoted(having)}",
        f" for {quoted(lacking)}",
    )


def differences(results: Results, comparison: Comparison) -> Iterator[str]:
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
            scores = both(means, names=_side_phrases(results, comparison) if is_first else ("", ""))
            decimals = _decimals(means)
            lead = f"{name}{where} {scores}, a difference of {signed(estimate.value, decimals)}"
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


def asides(results: Results, comparison: Comparison) -> Iterator[str]:
    having, lacking = _side_phrases(results, comparison)
    if comparison.lead.game == ACROSS_GAMES:
        scores = [
            f"{results.names.game_in_text(g)} {both(pair)}" for g, pair in comparison.scores["final"].items()
        ]
        yield f"Final scores{having} and{lacking}: {words.some(scores, MOST_GAMES)}."
    for name, game, having_mean, lacking_mean in comparison.symptoms[:1]:
        where = f" on {results.names.game_in_text(game)}" * (len(results.games) > 1)
        yield f"Diagnostics{where}: {_SYMPTOMS[name]} {both((having_mean, lacking_mean), names=(having, lacking))}."
