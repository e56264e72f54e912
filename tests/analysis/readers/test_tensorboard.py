"""Event files from PyTorch's and TensorBoard's real writers, and TensorBoard's CSV downloads."""

import pytest
from tensorboard.summary import Writer
from torch.utils.tensorboard import SummaryWriter

import analysis
from analysis import InputError
from analysis.model.options import MAX_FILE_BYTES
from tests.analysis.made_up_studies import one_row, write_csv
from tests.analysis.readers.shapes import notes_of, runs_of, scores_of

RETURN = "charts/episodic_return"


def write_events(folder, points, tag=RETURN, **arguments):
    """As CleanRL's scripts do."""
    with SummaryWriter(folder) as writer:
        if arguments:
            table = "\n".join(f"|{key}|{value}|" for key, value in arguments.items())
            writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{table}")
        for step, score in points:
            writer.add_scalar(tag, score, step)
            writer.add_scalar("losses/td_loss", 0.5, step)
    return max(folder.glob("events.*"), key=lambda path: path.stat().st_mtime_ns)


def test_cleanrl_runs_have_the_settings_of_their_table(tmp_path):
    for tau in (1.0, 0.5):
        for seed in (1, 2, 3):
            write_events(
                tmp_path / f"BreakoutNoFrameskip-v4__dqn__{seed}__17000000{seed}{int(tau)}",
                [(300 + seed, 1), (700, 2), (990 + seed, 10 * tau + seed)],
                **{
                    "exp_name": "dqn",
                    "seed": seed,
                    "env_id": "BreakoutNoFrameskip-v4",
                    "learning_rate": 2.5e-4,
                },
                **{"total_timesteps": 1000, "tau": tau, "track": seed == 1, "wandb_entity": None},
            )
    study = analysis.load(tmp_path)
    assert (study.games, study.factors) == (["breakout"], ["tau"])
    assert one_row(study.cells, tau="0.5", measure="best")[["n", "mean"]].tolist() == [3, 7]
    run = study.runs[0]
    assert (run.tool, run.settings["lr"], run.protocol["score"]) == ("cleanrl", "0.00025", "training returns")


def test_versions_of_an_atari_game_share_its_name_but_no_cell(tmp_path):
    for seed, game in enumerate(("BreakoutNoFrameskip-v4", "ALE/Breakout-v5", "MinAtar/Breakout-v1") * 2):
        write_events(tmp_path / str(seed), [(10, seed)], exp_name="dqn", seed=seed, env_id=game)
    study = analysis.load(tmp_path)
    assert (study.games, set(study.cells["n"])) == (["atari/breakout", "minatar/breakout"], {2})


def test_a_run_that_stopped_before_its_total_timesteps_is_unfinished(tmp_path):
    for seed, end in enumerate((1000, 500)):
        points = [(step, 1) for step in range(10 + seed, end, 10)]
        write_events(tmp_path / str(seed), points, exp_name="dqn", seed=seed, total_timesteps=1000)
    assert analysis.load(tmp_path).problems[["seed", "status"]].to_numpy().tolist() == [["1", "unfinished"]]


def test_folders_tell_runs_apart_whose_tables_are_the_same(tmp_path):
    for name, score in (("baseline", 1), ("my_trick", 2)):
        write_events(tmp_path / name, [(10, score)], exp_name="dqn", seed=1)
    assert scores_of(tmp_path, by="variant") == {"baseline": [1], "my_trick": [2]}


def test_episodes_that_end_at_one_step_are_averaged(tmp_path):
    assert scores_of(write_events(tmp_path / "seed=0", [(4, 1), (8, 2), (8, 6), (12, 3)])) == {"0": [1, 4, 3]}


def test_a_resumed_run_goes_on_in_a_second_file(tmp_path):
    write_events(tmp_path / "seed=0", [(100, 1), (210, 2), (290, 99), (330, 99)], exp_name="dqn")
    write_events(tmp_path / "seed=0", [(280, 3), (400, 4)])
    assert scores_of(tmp_path) == {"0": [1, 2, 3, 4]}


def test_runs_that_share_a_folder_stay_apart(tmp_path):
    for seed in (1, 2):
        write_events(tmp_path / "tables", [(100, seed), (200, seed)], seed=seed)
        write_events(tmp_path / "plain", [(100, seed), (200, seed)])
    for name in ("tables", "plain"):
        assert sorted(scores_of(tmp_path / name).values()) == [[1, 1], [2, 2]]


@pytest.mark.parametrize("spoil", [lambda data: data[:-60], lambda data: data[:-70] + b"?" + data[-69:]])
def test_a_cut_file_gives_what_it_holds_and_says_so(tmp_path, spoil):
    path = write_events(tmp_path / "seed=0", [(1, 10), (2, 20), (3, 30)])
    assert "cut" not in notes_of(path).replace(str(path.parent), "")
    path.write_bytes(spoil(path.read_bytes()))
    assert scores_of(path) == {"0": [10, 20]} and "is cut or damaged" in notes_of(path)


def test_tensors_and_tensorboards_own_hyperparameters(tmp_path):
    writer = Writer(str(tmp_path / "a"))
    writer.add_scalar("test/reward", 2.5, step=7)
    writer.close()
    with SummaryWriter(tmp_path / "a") as other:
        other.add_hparams({"seed": 4, "buffer": "big"}, {"test/reward": 99})
    (run,) = runs_of(tmp_path)
    assert (run.seed, run.settings["buffer"], run.curves["score"].tolist()) == ("4", "big", [2.5])


def test_an_unclear_score_lists_the_candidates(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for value, tag in enumerate(("train/return", "eval/return", "loss")):
            writer.add_scalar(tag, value, 5)
    with pytest.raises(InputError, match=r"may be 'eval/return', 'train/return'.*--score"):
        analysis.load(tmp_path)
    assert [
        *scores_of(tmp_path, score="eval/return").values(),
        *scores_of(tmp_path, score="return").values(),
    ] == [[1], [0]]


def test_what_is_no_event_file_or_too_large_is_refused(tmp_path):
    path = tmp_path / "events.out.tfevents.1"
    path.write_text("This is only text.")
    with pytest.raises(InputError, match="holds no whole event"):
        analysis.load(path)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        analysis.load(tmp_path)


def download(path, scores):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"Wall time": 1.7e9 + i, "Step": 1000 * i, "Value": score} for i, score in enumerate(scores, 1)]
    return write_csv(path, rows)


@pytest.mark.parametrize("options", [{}, {"score": "Value"}, {"score": "Value", "step": "Step"}])
def test_downloads_are_known_by_their_names(tmp_path, options):
    paths = [
        download(tmp_path / f"target={target} seed={seed}.csv", [score + seed] * 8)
        for target, score in (("on", 100), ("off", 40))
        for seed in range(3)
    ]
    for study in (analysis.load(*paths, **options), analysis.load(tmp_path, **options)):
        assert study.cells.query("measure == 'final'")[["target", "mean"]].to_numpy().tolist() == [
            ["on", 101],
            ["off", 41],
        ]


def test_of_several_downloaded_charts_the_usual_one_is_the_score(tmp_path):
    for number in (1, 2):
        download(tmp_path / f"run-DQN_{number}-tag-rollout_ep_rew_mean.csv", [number])
        download(tmp_path / f"run-DQN_{number}-tag-train_loss.csv", [9])
    assert scores_of(tmp_path) == {"1": [1], "2": [2]}
    assert scores_of(tmp_path, score="train/loss") == {"1": [9], "2": [9]}
