"""Whatever the design, the options and the mishaps, a study gets a whole report or a plain refusal."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis.report.terminal import terminal_text
from tests.analysis.made_up_studies import make_runs, write_csv, write_folders
from tests.analysis.readers.shapes import as_written_today

CELLS = [
    *({}, {"replay": "off"}, {"replay": "prioritized"}, {"target": "off"}, {"q": "linear"}, {"q": "mlp"}),
    *(
        {"double": "on"},
        {"history": 1},
        {"history": 8},
        {"target.period": 9},
        {"target": "off", "gamma": 0.9},
    ),
    *(
        {"q": "mine", "q.options.width": 8},
        {"q": "mine", "q.options.width": 9},
        {"replay": "off", "target": "off"},
    ),
]
batches = st.fixed_dictionaries(
    {
        "games": st.lists(st.sampled_from(["breakout", "enduro", "pole"]), min_size=1, unique=True),
        "cells": st.lists(st.sampled_from(CELLS), min_size=1, max_size=4),
        "seeds": st.integers(1, 3),
        "rates": st.lists(st.sampled_from([1e-4, 1e-3]), min_size=1, unique=True),
        "evaluations": st.sampled_from([2, 2, 3]),
    }
)
options = st.fixed_dictionaries(
    {},
    optional={
        **{
            "margin": st.just(0.2),
            "lower_is_better": st.booleans(),
            "partial": st.sampled_from([False, False, True]),
        },
        **{"measure": st.sampled_from(["auc", "best"]), "factor": st.sampled_from(["lr", "steps"])},
        **{"tune": st.just("history"), "compare": st.just("replay=off vs replay=on")},
        "labels": st.just({"cells": {"replay=on": "DQN", "replay=off,target=off": "Bare"}}),
    },
)


@settings(max_examples=40)
@given(st.lists(batches, min_size=1, max_size=3), options, st.randoms(use_true_random=True))
def test_any_study_gets_a_report(tmp_path_factory, batches, options, random):
    folder, env = tmp_path_factory.mktemp("any"), random.choice(["atari", "gym"])
    made = (run for batch in batches for run in make_runs(**batch, env=env))
    runs = as_written_today(list({repr(sorted(run["config"].items())): run for run in made}.values()))
    for run in runs:
        if random.random() < 0.1:
            run |= {
                "status": random.choice(["diverged", "running"]),
                "rows": run["rows"][: random.randint(0, 2)],
            }
    inputs = [write_folders(folder / "runs", runs)]
    if random.random() < 0.3:
        theirs = [{"game": "pole", "algo": "x", "seed": s, "step": 200, "score": s} for s in range(3)]
        inputs.append(write_csv(folder / "theirs.csv", theirs))
    try:
        study = analysis.load(*inputs, **options)
    except analysis.InputError as error:
        assert re.match("--|No run can be scored|.* the same settings and seed", str(error))
        return
    page = study.report(folder / "report", figures=False).read_text()
    text = terminal_text(study.results, study.checked(None)) + re.sub(
        '(?s)data:[^")]*|<style.*</style>', "", page
    )
    assert not re.search(r"\b(nan|None|inf)\b", text.replace("None that the input shows", ""))
    tested = study.effects.dropna(subset="p_holm")
    assert (
        (tested["ci_low"] <= tested["estimate"] + 1e-9) & (tested["estimate"] <= tested["ci_high"] + 1e-9)
    ).all()
    assert (tested["p"] <= tested["p_holm"]).all() and not tested["obstacle"].any()
