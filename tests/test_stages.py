"""`tune.over` and `until.width`: stages that follow from results."""

import json
import shlex
import shutil
from collections import Counter, defaultdict
from statistics import fmean

import pytest
from breaking import TROUBLED, evaluations, record, records, started, troubled
from hypothesis import given
from hypothesis import strategies as st
from running import SHORT, rows

import analysis
from ablate.errors import UsageError
from ablate.launching import planning, reporting
from ablate.launching.launch import launch
from ablate.launching.stopping import next_count
from ablate.storage.identity import flatten
from ablate.sweeps.question import Until
from ablate.sweeps.sweep import read_sweep
from slurm.local_cluster import wait_until

SMALL = f"{SHORT} device=cpu eval.every=50".replace("target.period=30", "")
SEARCH = "target=on,off 'seed=[0,1]' 'tune.over=[\"lr=1e-3,3e-2\", \"target.period=5,50\"]' tune.seeds=2"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def sweep_of(line):
    return read_sweep(shlex.split(f"{SMALL} {line}"))


def launched(line):
    sweep = sweep_of(line)
    assert launch(sweep) == 0
    return json.loads(sweep.study.source.read_text())


def settings(home, folders):
    return [flatten(record(home / "runs" / folder)["config"]) for folder in folders]


@pytest.mark.parametrize(
    ("line", "measure"),
    [
        ("", lambda scores: fmean(scores[1:])),
        ("tune.measure=final", lambda scores: scores[-1]),
        ("lower_is_better=true", lambda scores: -fmean(scores[1:])),
    ],
    ids=["auc", "final", "lower"],
)
def test_each_cell_is_measured_at_its_own_winner_on_other_seeds(home, line, measure):
    study = launched(f"{SEARCH} {line}")
    tuning, merits = study["search"]["runs"], defaultdict(lambda: defaultdict(list))
    for folder, run in zip(tuning, settings(home, tuning), strict=True):
        chosen = {"lr": run["lr"]} | (
            {"target.period": run["target.period"]} if run["target"] == "on" else {}
        )
        merits[run["target"]][json.dumps(chosen)].append(
            measure([r["score"] for r in rows(home / "runs" / folder)])
        )
    assert [len(each) for each in merits.values()] == [4, 2], "target=off has no period to search"
    best = {target: json.loads(max(own, key=lambda c: fmean(own[c]))) for target, own in merits.items()}
    assert study["search"]["winners"] == [
        {"game": "catch", "cell": {"target": t}, "chosen": best[t]} for t in best
    ]
    measured = settings(home, study["runs"])
    assert [(run["target"], run["seed"]) for run in measured] == [
        ("on", 0),
        ("on", 1),
        ("off", 0),
        ("off", 1),
    ]
    assert all(best[run["target"]].items() <= run.items() for run in measured)
    assert sorted(run["tuning"] for run in records(home)) == [False] * 4 + [True] * 12
    assert {run["seed"] for run in settings(home, tuning)} == {1_000_000, 1_000_001}
    assert (study["factors"], study["tuned"], len(records(home))) == (["target"], ["lr", "target.period"], 16)


def test_a_candidate_that_diverges_counts_at_its_first_score(home):
    study = launched("env=lineworld steps=1500 eval.every=250 tune.over=lr=1e30,1e-3 tune.seeds=1")
    assert [run["status"] for run in records(home)].count("diverged") == 1
    assert study["search"]["winners"][0]["chosen"] == {"lr": 1e-3}


def test_the_command_line_wins_over_the_file_and_a_studys_learning_rates_join_the_search(home):
    (home / "conf/study").mkdir(parents=True)
    (home / "conf/study/mine.yaml").write_text(
        "# @package _global_\ntune: {over: ['lr=1e-3,1e-2', 'gamma=0.5,0.9']}"
    )

    def searched(line):
        search = sweep_of(line).study.search
        return search and (search.over, [len(cell.candidates) for cell in search.cells])

    assert searched("study=mine") == (["lr", "gamma"], [4])
    assert searched("study=mine gamma=0.1,0.2") == (["lr"], [2, 2])
    assert searched("study=mine gamma=0.1 lr=1e-3") is searched("study=mine tune=null") is None
    assert searched("lr=1e-3,1e-2 tune.over=gamma=0.5,0.9") == (["gamma", "lr"], [4])
    assert searched("double=on,off target=off tune.over=gamma=0.5,0.9") == (["gamma"], [2])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune.over=gama=0.5,0.9", "Did you mean gamma"),
        ("tune.over=gamma=0.5,7", "gamma=7"),
        ("tune.over=lr", "Write key=value"),
        ("tune.over=seed=0,1", "cannot search seed"),
        ("tune.over=env.max_episode_steps=5,50", "cannot search env.max_episode_steps"),
        ("env.max_episode_steps=5,50 tune=env.max_episode_steps", "cannot choose env.max_episode_steps"),
        ("tune.over=lr=1e-3,1e-2 lr=1e-3", "both given and searched"),
        ("tune.over=lr=1e-3,1e-2 seed=1000001", "kept for tuning"),
        ("tune.over=lr=1e-3,1e-2 tune=gamma", "either"),
        ("tune.seeds=3", "needs tune.over"),
        ("tune.over=lr=1e-3,1e-2 tune.sedes=3", "Did you mean tune.seeds"),
        ("until.width=0.1", "this sweep has none"),
        ("replay=on,off until.max_seeds=20", "needs until.width"),
        ("replay=on,off until=0.1", "until.width=0.2"),
        ("replay=on,off until.width=0", "greater than 0"),
        ("replay=on,off until.width=1 until.max_seeds=2", "greater than or equal to"),
        ("env=gym game=CartPole-v1,Acrobot-v1 replay=on,off until.width=50", "scale from about 0 to 1"),
        ("env=gym game=CartPole-v1,Acrobot-v1 replay=on,off margin=25", "scale from about 0 to 1"),
        ("gamma=range(0.1,0.9,0.1) until.width=1 until.max_seeds=9000", "Lower until.max_seeds"),
    ],
)
def test_a_search_or_a_stopping_rule_that_cannot_work_is_refused(line, message):
    with pytest.raises(UsageError, match=message):
        sweep_of(line)


@given(st.integers(5, 200), st.floats(1.0001, 100), st.integers(5, 300))
def test_a_stage_adds_seeds_but_never_more_than_doubles_or_passes_the_limit(seeds, ratio, most):
    count = next_count(seeds, ratio, Until(width=1, max_seeds=most))
    assert count <= min(most, 2 * seeds) and (count > seeds or seeds >= most)
    assert count >= min(most, 2 * seeds, seeds * ratio**2)


def test_seeds_go_only_to_the_cells_that_need_them_until_the_intervals_are_narrow(home, capsys):
    (home / "conf/study").mkdir(parents=True)
    (home / "conf/study/mine.yaml").write_text(
        "# @package _global_\nvariants: ['', q=linear, gamma=0.990001]\nreference: gamma=0.99"
    )
    study = launched("study=mine until.width=0.5 until.max_seeds=60")
    seeds = Counter((run["q"], run["gamma"]) for run in settings(home, study["runs"]))
    assert seeds["conv", 0.99] == seeds["linear", 0.99] > seeds["conv", 0.990001] == 5
    primary = analysis.load("runs/mine.study.json").effects.query("primary")
    assert study["until"]["stopped"] == "width" and (primary.ci_high - primary.ci_low).max() <= 0.5
    assert len(records(home / "runs")) == len(study["runs"]) and "narrow enough" in capsys.readouterr().out


def test_stages_survive_a_kill_and_say_when_the_seeds_ran_out(home):
    line = f"{SMALL} replay=on,off tune.over=lr=1e-3,1e-2 tune.seeds=1 until.width=1e-6 until.max_seeds=7"
    for runs in (3, 4 + 10 + 1):  # in the search, and in the stage that adds seeds
        with started(f"{line} checkpoint.every_s=0.01", home) as process:
            wait_until(lambda runs=runs: len(list(home.glob("runs/*/*/*/.claim"))) >= runs)
        assert "Stopped at" not in process.output()
    broken, unbroken = launched(line), launched(f"{line} out=unbroken")
    assert broken["until"] == {"width": 1e-6, "max_seeds": 7, "stopped": "max_seeds", "seeds": [7, 7]}
    assert broken | {"command": None} == unbroken | {"command": None}
    assert evaluations(home / "runs") == evaluations(home / "unbroken")


def test_plan_gives_the_range_of_the_stages_to_come(home, monkeypatch):
    monkeypatch.setattr("ablate.launching.timing._BUDGET_S", 0.02)
    text = planning.describe(sweep_of(f"{SEARCH} until.width=0.1 until.max_seeds=30"))
    assert "12 of 12 runs are left" in text and "Later stages add 10 to 60 runs" in text
    assert not (home / "runs").exists()
    study = launched(SEARCH)
    shutil.rmtree(home / "runs" / study["runs"][0])
    text = planning.describe(sweep_of(SEARCH))
    assert "The winners" in text and "1 of 4 runs are left" in text and "Later stages" not in text


def test_a_running_study_draws_its_page(home, monkeypatch, capsys):
    (troubled(home) / "hold").touch()
    monkeypatch.setattr(reporting, "_FIRST_REFRESH_S", 0.1)
    line = f"{TROUBLED} eval.every=25 seed=[0,1] report=report"
    with started(line, home):
        wait_until(lambda: any(home.glob("held-*")))
        monkeypatch.syspath_prepend(home)
        with reporting.refreshing(read_sweep(shlex.split(line)).study):
            wait_until(lambda: "The curves so far" in capsys.readouterr().err)
        assert {run["status"] for run in records(home / "runs")} == {"running"}
    assert (home / "report/report.html").exists()
