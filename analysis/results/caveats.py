"""What else differs between the two cells of a comparison, or went wrong in them. Said beside its finding."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.design import Design
from analysis.design.cells import Cell
from analysis.model.errors import count, listing
from analysis.model.runs import FINISHED_SHARE
from analysis.model.settings import UNSET, as_number
from analysis.results.effects import Setup
from analysis.results.fairness import riders

LARGE_EDGE_MASS = 0.1


def caveats(setups: Sequence[Setup], having_first: bool, design: Design) -> list[str]:
    """Where two values are given, that of the cell with the part comes first."""
    games: dict[str, list[str]] = defaultdict(list)
    for setup in setups:
        if setup.obstacle:
            said = [f"Not compared, since {setup.obstacle}"]
        else:
            high_first = sorted((0, 1), key=lambda i: -setup.contrast.weights[i][1])
            a, b = (setup.cells[i].cell for i in high_first[:: 1 if having_first else -1])
            said = [
                *_differences(setup, a, b, design),
                *_narrowed(setup, design.roles.tuned),
                *_troubles(setup, design),
            ]
        for text in said:
            games[text].append(design.names.game_in_text(setup.game))
    return [
        f"{text}." if len(own) == len(setups) else f"On {listing(own, 3)}: {text[0].lower()}{text[1:]}."
        for text, own in games.items()
    ]


def _differences(setup: Setup, a: Cell, b: Cell, design: Design) -> Iterator[str]:
    factors = design.roles.factors
    pairs: dict[str, tuple[object, object]] = {}
    if a.first.protocol["score"] != b.first.protocol["score"]:
        yield f"The protocols differ: {a.first.protocol['score']} against {b.first.protocol['score']}"
    if a.first.protocol["step"] != b.first.protocol["step"]:
        yield f"Steps are counted differently: {a.first.protocol['step']}, against {b.first.protocol['step']}"
    if "steps" not in factors and _differ_in_budget(a, b):
        pairs["the budget"] = f"{a.steps:,.0f}", f"{b.steps:,.0f} steps"
    if "batch_size" not in factors and abs(a.samples_per_update - b.samples_per_update) > 0.01:
        pairs["samples per update"] = f"{a.samples_per_update:g}", f"{b.samples_per_update:g}"
    if a.first.named_by or b.first.named_by:
        pairs |= _learning_rates(a, b, design.roles.tuned)
    else:
        for key in riders(setup.contrast, [cell.cell for cell in setup.cells], design):
            pairs[key] = a.settings.get(key, UNSET), b.settings.get(key, UNSET)
    if pairs:
        yield "Also different: " + "; ".join(f"{name}, {x} against {y}" for name, (x, y) in pairs.items())
    if versions := [
        f"{name} {_short(own)} against {_short(b.versions[name])}"
        for name, own in a.versions.items()
        if b.versions.get(name, own) != own
    ]:
        yield f"The two cells ran on different versions of the code: {'; '.join(versions)}"


def _differ_in_budget(a: Cell, b: Cell) -> bool:
    planned = [as_number(cell.settings.get("steps")) for cell in (a, b)]
    if planned[0] and planned[1]:
        return planned[0] != planned[1]
    return not math.isnan(a.steps + b.steps) and min(a.steps, b.steps) < FINISHED_SHARE * max(
        a.steps, b.steps
    )


def _learning_rates(a: Cell, b: Cell, tuned: Sequence[str]) -> dict[str, tuple[object, object]]:
    if "lr" not in tuned:
        return {}
    ours, theirs = ("/".join(dict.fromkeys(c[tuned.index("lr")] for c in cell.candidates)) for cell in (a, b))
    is_known = UNSET not in (ours, theirs) or "/" in ours + theirs
    return (
        {"learning rates tried": (ours.replace(UNSET, "unknown"), theirs.replace(UNSET, "unknown"))}
        if ours != theirs and is_known
        else {}
    )


def _short(versions: Sequence[str]) -> str:
    return "/".join(v[:12] + v[40:] if len(v) >= 40 else v for v in versions)  # a commit, and any "-dirty"


def _narrowed(setup: Setup, tuned: Sequence[str]) -> Iterator[str]:
    if any(len(own) < len(c.cell.candidates) for c, own in zip(setup.cells, setup.among, strict=True)):
        candidates = (setup.cells[0].cell.candidates[k] for k in setup.among[0])
        values = zip(tuned, map(dict.fromkeys, zip(*candidates, strict=True)), strict=True)
        shared = " ".join(f"{key}={','.join(own)}" for key, own in values if UNSET not in own)
        yield f"Compared only on what both cells tried: {shared}"


def _troubles(setup: Setup, design: Design) -> Iterator[str]:
    for cell, among in zip(setup.cells, setup.among, strict=True):
        name, runs = design.names.cell(cell.levels), [row[k] for row in cell.cell.runs for k in among]
        if diverged := sum(run.status == "diverged" for run in runs):
            yield f"{diverged} of {count(len(runs), 'run')} diverged ({name})"
        if (edge := cell.diagnostics(among).get("edge_mass")) and edge.mean > LARGE_EDGE_MASS:
            yield (
                f"The categorical head has {edge.mean:.0%} of its probability on its outermost atoms ({name}), "
                "so head.v_min and head.v_max may be too narrow"
            )
