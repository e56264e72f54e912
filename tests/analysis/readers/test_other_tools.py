"""dqn_zoo, Dopamine, DataFrames, files of no known kind, and what paths say of their runs."""

import json
import pickle

import pandas as pd
import pytest

import analysis
from analysis import InputError
from tests.analysis.made_up_studies import (
    make_runs,
    one_row,
    results,
    write_csv,
    write_folders,
    write_long_csv,
)
from tests.analysis.readers.shapes import notes_of, runs_of, scores_of


def zoo_rows(score, **columns):
    return [
        columns
        | {"iteration": i, "frame": i * 10**6, "eval_episode_return": i * score}
        | {
            "train_episode_return": i * score / 2 if i else "nan",
            "eval_num_episodes": 100 + score,
            "human_gap": score,
        }
        for i in range(3)
    ]


def test_dqn_zoos_published_results(tmp_path):
    for agent, score in (("dqn", 10), ("rainbow", 30)):
        rows = [
            r
            for g in ("pong", "space_invaders")
            for s in (1, 2)
            for r in zoo_rows(score + s, environment_name=g, seed=s)
        ]
        write_csv(tmp_path / f"{agent}.csv", rows)
    study = analysis.load(tmp_path)
    assert (study.games, study.factors) == (["pong", "space_invaders"], ["variant"])
    cell = one_row(study.cells, game="pong", variant="rainbow", measure="final")
    assert cell[["n", "mean", "agent_steps"]].tolist() == [2, 63, 500_000]
    assert study.runs[0].protocol == {"score": "evaluations", "step": "frames, taken as 4 to an agent step"}
    assert runs_of(tmp_path, score="return")[0].curves["score"].tolist() == [5.5, 11]


def test_dqn_zoos_file_for_one_run(tmp_path):
    for seed in (1, 2):
        (tmp_path / f"pong/{seed}").mkdir(parents=True)
        write_csv(tmp_path / f"pong/{seed}/results.csv", zoo_rows(seed))
    assert scores_of(tmp_path) == {"1": [0, 1, 2], "2": [0, 2, 4]} and runs_of(tmp_path)[0].game == "pong"


def dopamine_rows(agent, *runs):
    return [{"Iteration": i, "Value": value, "Agent": agent} for run in runs for i, value in enumerate(run)]


@pytest.mark.parametrize("order", [None, "Iteration"])
def test_dopamines_runs_follow_one_another(tmp_path, order):
    rows = dopamine_rows("DQN", [-1, 39, 79], [1, 41, 81]) + dopamine_rows("IQN", [0, 5, 7], [0, 5, 7])
    for name in ("spaceinvaders.json", "airraid.json"):
        (tmp_path / name).write_text(json.dumps(sorted(rows, key=lambda row: row.get(order, 0)), indent=1))
    (tmp_path / "airraid.vg.json").write_text('{"mark": "line"}')
    study = analysis.load(tmp_path)
    assert (study.games, study.factors) == (["airraid", "space_invaders"], ["agent"])
    cell = one_row(study.cells, game="airraid", agent="DQN", measure="final")
    assert cell[["n", "mean", "agent_steps"]].tolist() == [2, 80, 750_000] and set(study.cells["n"]) == {2}
    assert study.runs[0].protocol["score"] == "training returns"


def test_an_agents_spelling_and_a_remark_split_no_run_and_a_lost_score_is_said(tmp_path):
    rows = dopamine_rows("DQN", [1, 2, None, 4])
    rows[0] |= {"Agent": "dqn ", "checked": "yes"}
    (tmp_path / "pong.json").write_text(json.dumps(rows))
    assert scores_of(tmp_path, by="agent") == {"DQN": [1, 2, 4]} and "skipped 1 score" in notes_of(tmp_path)


def test_a_row_of_totals_is_no_game(tmp_path):
    write_csv(
        tmp_path / "a.csv", zoo_rows(1, environment_name="pong") + zoo_rows(2, environment_name="Total")[:1]
    )
    with pytest.raises(InputError, match=r"line 5.*'Total' is no game"):
        analysis.load(tmp_path)


def test_a_dataframe_is_read_like_its_csv(tmp_path):
    runs = make_runs(cells=[{}, {"replay": "off"}, {"q.hidden": [64, 64]}], rates=(1e-3, 6.25e-5))
    study = analysis.load(write_folders(tmp_path / "runs", runs))
    frame = pd.DataFrame(run["config"] | row for run in runs for row in run["rows"])
    frame = frame.assign(replay=frame["replay"] == "on", game=frame["game"].astype("category"))
    for given in (frame, frame.set_index(["seed", "step"]), study.curves):
        assert results(analysis.load(given)) == results(study)
    assert (
        analysis.load(frame.rename(columns={"replay": "buffer"}), factor="replay=buffer").factors
        == study.factors
    )
    with pytest.raises(InputError, match=r"the DataFrame, row 2, column 'score'"):
        analysis.load(frame.assign(score=["1", "x"] * (len(frame) // 2)))
    with pytest.raises(InputError, match="not a list"):
        analysis.load([frame])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log_199", pickle.dumps({"iteration_0": {}}), "no known kind.*Pickles"),
        ("model.zip", b"PK\x03\x04\x14\0\0\0", "no known kind"),
        ("a.json", b'{"score": [1, 2]}', "JSON of no known kind"),
        ("a.json", b'[{"Iteration": 0, "Value": "high"}]', "entry 1"),
        ("a.json", b'[{"Iteration": 0, "Val', "not valid JSON"),
        ("a.csv", b"city,people\nRome,3\n", "no known kind.*--score.*'people'"),
    ],
)
def test_a_file_of_unknown_kind_is_named_as_that(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        analysis.load(tmp_path / name)


def test_other_files_in_a_folder_are_passed_over(tmp_path):
    (tmp_path / "cities.csv").write_text("city,people\nRome,3\n")
    with pytest.raises(InputError, match=r"holds no run\.json.*no known kind: cities\.csv"):
        analysis.load(tmp_path)
    write_long_csv(tmp_path / "study.csv", make_runs())
    assert len(runs_of(tmp_path)) == 12 and "Passed over 1 file" in notes_of(tmp_path)
    write_folders(tmp_path / "runs", make_runs(["other"]))
    assert {run.game for run in runs_of(tmp_path)} == {"other"} and "study.csv" in notes_of(tmp_path)


def logs(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_csv(root / f"{name}.csv", [{"step": 10, "score": 1}])
    return root


def described(root, **options):
    return [
        {key: value for key, value in run.settings.items() if value != "unnamed"}
        for run in runs_of(root, **options)
    ]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("replay=off seed=3", {"replay": "off"}),
        ("gamma=0.9,lr=1e-3/seed=3", {"gamma": "0.9", "lr": "0.001"}),
        ("dqn_seed=3_lr=1e-3_batch_size=32", {"lr": "0.001", "batch_size": "32"}),
        ("game=my_maze_seed=3", {"game": "my_maze"}),
        ("replay.capacity=10-q=mlp__seed=3", {"replay.capacity": "10", "q": "mlp"}),
        ("CartPole-v1/Seed3/results", {"game": "CartPole-v1"}),
        ("Acrobot-v1__ppo__3__1700000000", {"game": "Acrobot-v1", "exp_name": "ppo"}),
    ],
)
def test_a_path_gives_settings(tmp_path, name, settings):
    assert described(logs(tmp_path, name)) == [settings | {"seed": "3"}]


@pytest.mark.parametrize(
    "names",
    [
        ["dqn/seed=1", "dqn/seed=2", "ppo/seed=3"],
        ["dqn_1", "dqn_2", "ppo_3"],
        ["dqn/run1/results", "dqn/run2/results", "ppo/run3/results"],
        ["2024-01-02_10-00-00/dqn/1", "2024-01-03_11-00-00/dqn/2", "2024-01-03_12-00-00/ppo/3"],
    ],
)
def test_the_rest_of_a_path_keeps_agents_apart(tmp_path, names):
    assert [(run["variant"], run["seed"]) for run in described(logs(tmp_path, *names))] == [
        *(("dqn", "1"), ("dqn", "2"), ("ppo", "3"))
    ]


def test_seedless_logs_with_equal_scores_are_repeats_and_their_saved_csv_adds_none(tmp_path):
    study = analysis.load(logs(tmp_path, "2024-01-02_10-00-00/results", "2024-01-02_11-00-00/results"))
    study.to_csv(tmp_path / "saved.csv")
    assert set(study.cells["n"]) == set(analysis.load(tmp_path).cells["n"]) == {2}


def test_a_number_is_no_seed_unless_it_counts_repeats(tmp_path):
    assert [run["variant"] for run in described(logs(tmp_path, "nstep_1", "nstep_3"))] == [
        "nstep_1",
        "nstep_3",
    ]


def test_an_unclear_seed_lists_the_candidates_and_a_pattern_settles_it(tmp_path):
    logs(tmp_path, "32/run1", "32/run2", "64/run1")
    with pytest.raises(InputError, match=r"seed may be in '32', 'run1'.*--name-pattern"):
        analysis.load(tmp_path)
    assert described(tmp_path, name_pattern=r"(?P<size>\d+)/run(?P<seed>\d+)") == [
        {"size": size, "seed": seed} for size, seed in (("32", "1"), ("32", "2"), ("64", "1"))
    ]
    with pytest.raises(InputError, match="does not match"):
        analysis.load(tmp_path, name_pattern=r"trial(?P<seed>\d+)")


def test_flags_name_what_a_path_gives(tmp_path):
    logs(tmp_path, "buffer=true trial=1", "buffer=false trial=1")
    assert described(tmp_path, seed="trial", factor="replay=buffer") == [
        {"seed": "1", "replay": replay} for replay in ("on", "off")
    ]
