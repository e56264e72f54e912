"""Logs that the real Stable-Baselines3 wrote, against what it held in memory and what its own readers give."""

import io
import shutil
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor, ResultsWriter, load_results
from stable_baselines3.common.results_plotter import ts2xy

import analysis
from analysis import InputError
from analysis.model.options import MAX_FILE_BYTES
from tests.analysis.made_up_studies import make_runs, one_row, write_folders
from tests.analysis.readers.shapes import notes_of, runs_of, scores_of

GAMMAS, SEEDS = (0.9, 0.99), (0, 1)
FILES = {"monitor": "*monitor.csv", "progress": "progress.csv", "evaluations": "*.npz", "events": "events.*"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The folder, and each run's evaluations: [evaluations, episodes]."""
    root, evaluations = tmp_path_factory.mktemp("sb3"), {}
    for gamma in GAMMAS:
        for seed in SEEDS:
            folder = root / f"gamma={gamma}" / f"seed_{seed}"
            games = make_vec_env("CartPole-v1", 2, seed, monitor_dir=str(folder))
            model = DQN(
                "MlpPolicy", games, 1e-3, 1000, gamma=gamma, seed=seed, policy_kwargs={"net_arch": [8]}
            )
            model.set_logger(configure(str(folder), ["csv", "tensorboard"]))
            test_game = Monitor(gym.make("CartPole-v1"), str(folder / "eval" / "monitor.csv"))
            test_game.reset(seed=seed)
            callback = EvalCallback(test_game, None, None, 3, 75, str(folder / "eval"), verbose=0)
            model.learn(600, callback, log_interval=2).logger.close()
            games.close()
            test_game.close()
            evaluations[str(gamma), str(seed)] = np.array(callback.evaluations_results)
    return root, evaluations


def only(root, destination, *kinds):
    dropped = [pattern for kind, pattern in FILES.items() if kind not in kinds]
    return shutil.copytree(root, destination / "logs", ignore=shutil.ignore_patterns(*dropped))


@pytest.mark.parametrize("kinds", [FILES, ["evaluations"], ["progress"], ["events"]], ids="+".join)
def test_a_folder_gives_a_table_of_its_evaluations_with_no_flags(trained, tmp_path, kinds):
    root, evaluations = trained
    study = analysis.load(only(root, tmp_path, *kinds))
    assert (study.factors, len(study.runs), study.problems.empty) == (["gamma"], 4, True)
    for run in study.runs:
        assert run.curves["step"].tolist() == [150, 300, 450, 600]
        assert run.curves["score"] == pytest.approx(evaluations[run.settings["gamma"], run.seed].mean(axis=1))
        assert (run.tool, run.protocol["score"]) == ("sb3", "evaluations")
    expected = np.mean([evaluations["0.9", seed] for seed in "01"])
    assert one_row(study.cells, gamma="0.9", measure="auc")["mean"] == pytest.approx(expected)
    assert study.games == ["CartPole-v1" if "monitor" in kinds else "unnamed"]


@pytest.mark.parametrize(
    ("kinds", "score"), [(["monitor"], "score"), (FILES, "return")], ids=["alone", "asked"]
)
def test_the_monitors_of_a_runs_environments_are_joined_as_sb3_joins_them(trained, tmp_path, kinds, score):
    root = only(trained[0], tmp_path, *kinds)
    study = analysis.load(root, score=score)
    assert len(study.runs) == 4 and study.problems.empty
    for run in study.runs:
        steps, returns = ts2xy(
            load_results(root / f"gamma={run.settings['gamma']}/seed_{run.seed}"), "timesteps"
        )
        assert (run.curves["step"].tolist(), run.curves["score"].tolist()) == (
            steps.tolist(),
            returns.tolist(),
        )
        assert run.protocol["score"] == "training returns"


@pytest.mark.parametrize("kind", ["progress", "events"])
def test_any_logged_metric_can_be_the_score(trained, tmp_path, kind):
    logged = pd.read_csv(trained[0] / "gamma=0.9/seed_0/progress.csv").dropna(subset="rollout/ep_rew_mean")
    logged = logged.drop_duplicates("time/total_timesteps", keep="last")
    run = runs_of(only(trained[0], tmp_path, kind), score="rollout/ep_rew_mean")[0]
    assert run.curves["score"] == pytest.approx(logged["rollout/ep_rew_mean"].to_numpy())
    assert (run.settings["lr"], run.protocol["score"]) == ("0.001", "a running mean of training returns")
    with pytest.raises(InputError, match=r"no metric 'reward'.*'eval/mean_reward'"):
        runs_of(tmp_path / "logs", score="reward")


def test_they_stand_beside_our_runs_as_named_cells(trained, tmp_path):
    ours = write_folders(tmp_path / "runs", make_runs(["CartPole-v1"], env="gym"))
    theirs = [run for run in runs_of(ours, only(trained[0], tmp_path, "evaluations")) if run.named_by]
    assert [(run.named_by, run.game, run.settings["env"]) for run in theirs] == [
        (("tool",), "CartPole-v1", "gym")
    ] * 4
    assert "replay" not in theirs[0].settings


def monitor(path, returns, start=0.0, **options):
    writer = ResultsWriter(str(path), {"t_start": start, "env_id": "Pole-v0"}, **options)
    for episode, score in enumerate(returns):
        writer.write_row({"r": score, "l": int(score), "t": episode + 0.5})
    writer.close()
    return path


def test_one_monitor_by_hand(tmp_path):
    study = analysis.load(monitor(tmp_path / "0.monitor.csv", range(10, 90, 10)))
    assert (study.games, one_row(study.cells, measure="final")["mean"]) == (["Pole-v0"], 80)


def test_numbered_monitors_that_follow_one_another_in_time_are_repeats(tmp_path):
    for seed in range(3):
        monitor(tmp_path / f"{seed}.monitor.csv", [5, 5 + seed], start=100 * seed)
    assert scores_of(tmp_path) == {"0": [5, 5], "1": [5, 6], "2": [5, 7]}


def test_a_name_pattern_parts_monitors_that_ran_at_once(tmp_path):
    for seed in range(2):
        monitor(tmp_path / f"{seed}.monitor.csv", [5, 5 + seed])
    assert len(runs_of(tmp_path)) == 1
    assert scores_of(tmp_path, name_pattern=r"(?P<seed>\d+)\.monitor") == {"0": [5, 5], "1": [5, 6]}


def test_a_monitor_that_a_resumed_run_appended_to_and_is_still_writing(tmp_path):
    path = monitor(tmp_path / "monitor.csv", [1, 2, 3])
    with monitor(path, [4, 5], override_existing=False).open("a") as file:
        file.write("6.0,")
    (run,) = runs_of(path)
    assert (run.curves["step"].tolist(), run.curves["score"].tolist()) == ([1, 3, 6, 10, 15], [1, 2, 3, 4, 5])
    assert "ends in the middle of a line" in notes_of(path)


def test_a_run_that_has_logged_nothing_yet_is_listed(tmp_path):
    monitor(tmp_path / "seed=0/monitor.csv", [])
    with pytest.raises(InputError, match="No run can be scored"):
        analysis.load(tmp_path)
    monitor(tmp_path / "seed=1/monitor.csv", [5])
    assert analysis.load(tmp_path).problems["seed"].tolist() == ["0"]


def test_rl_zoo_runs_have_their_stored_settings_and_nothing_in_them_is_executed(tmp_path):
    for number, (seed, gamma) in enumerate([(71, 0.9), (72, 0.9), (73, 0.5)], 1):
        folder = monitor(tmp_path / f"dqn/Pole-v0_{number}/0.monitor.csv", [5, seed]).with_name("Pole-v0")
        folder.mkdir()
        stored = "!!python/object/apply:collections.OrderedDict\n- "
        (folder / "args.yml").write_text(
            f"{stored}[[algo, dqn], [env, Pole-v0], [seed, {seed}], [verbose, {number}]]"
        )
        trap = f"!!python/object/apply:os.mkdir [{tmp_path / 'ran'}]"
        (folder / "config.yml").write_text(
            f"{stored}[[gamma, {gamma}], [learning_rate, 0.1], [policy, {trap}]]"
        )
    study = analysis.load(tmp_path)
    assert (study.factors, {run.seed for run in study.runs}) == (["gamma"], {"71", "72", "73"})
    assert not (tmp_path / "ran").exists()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_pickled_arrays_are_refused_unloaded(tmp_path):
    np.savez(tmp_path / "evaluations.npz", timesteps=[1], results=np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(InputError, match="never loaded"):
        analysis.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_broken_and_oversized_arrays_are_refused(tmp_path):
    path, content = tmp_path / "evaluations.npz", io.BytesIO()
    np.savez(content, timesteps=[1, 2], results=[[1.0], [2.0]])
    path.write_bytes(content.getvalue()[:-30])
    with pytest.raises(InputError, match="whole arrays"):
        analysis.load(path)
    np.savez(path, weights=[1])
    with pytest.raises(InputError, match="no known kind"):
        analysis.load(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("results.npy", bytes(MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match="over the limit"):
        analysis.load(path)
