"""What a primary comparison came to: slower, worse, the same, or not settled."""

import math
from collections import defaultdict
from collections.abc import Sequence

from analysis.design.names import FULL_AGENT
from analysis.report import words
from analysis.report.words import capital, joined, quoted
from analysis.results import Results
from analysis.results.comparisons import Comparison

MIXED, HELPS, HURTS, TASK, SAME, OPEN, BLOCKED = SUMMARIES = (
    *(
        "Mixed results",
        "Helps",
        "Hurts",
        "Changes the task and its scores",
        "No difference that matters",
        "Not settled",
        "Cannot be judged",
    ),
)


def summary(group: Sequence[Comparison], sign: int) -> str:
    if group[0].obstacle:
        return BLOCKED
    helps = {sign * c.worth[m].value > 0 for c in group for m, effect in c.effects.items() if effect.holds}
    if (helps or group[0].split) and group[0].change.alters_task:
        return TASK
    if len(helps) == 2 or any(c.split for c in group):
        return MIXED
    if helps:
        return HELPS if True in helps else HURTS
    return SAME if all(_is_negligible(c) or _is_identical(c) for c in group) else OPEN


def headline(results: Results, group: Sequence[Comparison]) -> str:
    first = group[0]
    part = first.change.part
    if len(group) > 1:
        contexts = defaultdict(list)
        for comparison in group:
            contexts[_clause(results, comparison)].append(words.context(results, comparison.change))
        clauses = (f"{' or '.join(own)}, {clause}" for clause, own in contexts.items())
        return f"{capital(part or '')}: {'; '.join(clauses)}."
    having, lacking = (quoted(side) for side in words.sides(results, first.change))
    topic = part or words.against(having, lacking)
    subject = _subject(results, first)
    topic += f", {words.context(results, first.change)}," * bool(part and subject != "the agent")
    if first.obstacle:
        return f"No finding for {topic.rstrip(',')}."
    if first.split:
        return f"The games disagree about {topic.rstrip(',')}: {_disagreement(results, first)}."
    if outcome := _outcome(results, first):
        if part:
            return f"{'With' if first.change.kind == 'added' else 'Without'} {part}, {subject} {outcome}."
        base, variant = (lacking, having) if first.change.kind == "added" else (having, lacking)
        return f"Compared with {base}, {variant} {outcome}."
    if _is_identical(first) or _is_negligible(first):
        return f"{capital(topic)} makes {_undecided(results, first)}."
    return f"The effect of {topic} is {_undecided(results, first)}."


def _subject(results: Results, comparison: Comparison) -> str:
    base, names = comparison.change.base, results.names
    name = names.given_name(base)
    if name == FULL_AGENT or (name is None and names.role(base) == names.layout.full):
        return "the agent"
    return name or f"the agent ({names.cell(base)})"


def _clause(results: Results, comparison: Comparison) -> str:
    if comparison.split:
        return f"the games disagree ({_disagreement(results, comparison)})"
    outcome = _outcome(results, comparison)
    return f"the agent {outcome}" if outcome else _undecided(results, comparison)


def _disagreement(results: Results, comparison: Comparison) -> str:
    split = comparison.split
    assert split
    better, worse = (
        f"on {joined([*map(results.names.game_in_text, games)], 5)}" if games else "on average"
        for games in (split.better_on, split.worse_on)
    )
    when = "in the end" if split.measure == "final" else "over training"
    if comparison.change.alters_task:
        return f"{when} the scores are better {better}, and worse {worse}"
    return f"{when} it helps {better}, and hurts {worse}"


def _outcome(results: Results, comparison: Comparison) -> str:
    """What the changed agent does, against the one that it was made from. Empty if no difference holds."""
    turn, sign = 1 if comparison.change.kind == "added" else -1, results.options.sign
    better = {
        m: turn * sign * comparison.worth[m].value > 0 for m, e in comparison.effects.items() if e.holds
    }
    if (
        comparison.change.alters_task and better
    ):  # the agent is the same, so it learns neither faster nor slower
        ways = ("lower", "higher") if sign > 0 else ("worse", "better")
        when = {"final": "in the end", "auc": "over training"}
        scores = " and ".join(f"{ways[is_better]} {when[m]}" for m, is_better in better.items())
        return f"scores {scores}. That is a change of the task, and says nothing of a part"
    pace = {True: "learns faster", False: "learns more slowly", None: ""}[better.get("auc")]
    if "final" in better:
        is_slight = abs(comparison.lead.estimate.value) < (results.options.margin or 0)
        ends = (
            f"ends {'slightly ' * is_slight}"
            + (("lower", "higher") if sign > 0 else ("worse", "better"))[better["final"]]
        )
        return f"{pace} {'and' if len(set(better.values())) == 1 else 'but'} {ends}" if pace else ends
    if not pace:
        return ""
    if comparison.lead.is_negligible or comparison.lead.estimate[1:3] == (0, 0):
        return f"{pace}, but ends the same"
    return f"{pace} (where it ends is not settled)"


def _undecided(results: Results, comparison: Comparison) -> str:
    if _is_identical(comparison):
        return "no difference in any seed"
    if _is_negligible(comparison):
        return f"no difference that matters (less than {results.options.margin:g})"
    if math.isnan(comparison.lead.estimate.low):
        return "not settled, since one seed gives no interval"
    within = [m for m, effect in comparison.effects.items() if effect.is_negligible]
    if within:
        measure = words.measure_name((), within[0])
        return f"less than {results.options.margin:g} in the {measure}, but otherwise not settled"
    return f"not settled by {comparison.lead.result.n} seeds"


def _is_identical(comparison: Comparison) -> bool:
    return all(effect.estimate[1:3] == (0, 0) for effect in comparison.effects.values())


def _is_negligible(comparison: Comparison) -> bool:
    return all(effect.is_negligible for effect in comparison.effects.values())
