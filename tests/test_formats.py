"""Stored runs must stay readable. `python tests/test_formats.py FOLDER` stores a new format's sample."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from breaking import members_in, record, stop_at
from hypothesis import given
from hypothesis import strategies as st
from running import ROOT, cohort_of, rows, weights

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import JobResult, run_job
from ablate.storage.identity import run_folder, settings_hash
from ablate.storage.records import COLUMNS, is_done
from analysis.model.paper import protocol
from analysis.model.settings import settings_of

STORED = ROOT / "tests" / "stored"
PAPER = json.loads("""{
    "env": "atari", "env.action_repeat": 4, "env.noop_max": 30, "env.sticky": 0.0, "env.life_terminal": true,
    "env.max_episode_steps": 27000, "game": "breakout", "replay": "on", "replay.capacity": 1000000,
    "replay.window": null, "replay.alpha": 0.6, "replay.beta": 0.4, "target": "on", "target.period": 10000,
    "target.gradient": false, "q": "conv", "q.convs": [[32, 8, 4], [64, 4, 2], [64, 3, 1]], "q.hidden": [512],
    "q.init": "paper", "double": "off", "lr": 0.00025, "steps": 10000000, "learn_start": 50000, "update_every": 4,
    "epsilon.start": 1.0, "epsilon.end": 0.1, "epsilon.steps": 1000000, "batch_size": 32, "gamma": 0.99,
    "history": 4, "clip_rewards": true, "optimizer": "rmsprop", "rmsprop.decay": 0.95, "rmsprop.eps_inside": 0.01,
    "rmsprop.eps_outside": 0.0, "adam.beta1": 0.9, "adam.beta2": 0.999, "adam.eps": 1e-08, "loss": "huber",
    "loss_reduction": "sum", "precision": "fp32", "eval.every": 250000, "eval.steps": 135000,
    "eval.epsilon": 0.05, "eval.held_out": 500
}""")
PAPER_HASH = "f2125cd9cda8"


@pytest.fixture(scope="module")
def paper():
    return cohort_of("env=atari q.init=paper")[0]


def stored_member(out, kind, schema=Config, sample="format-1"):
    shutil.copytree(STORED / sample / kind, out, dirs_exist_ok=True)
    (path,) = out.rglob("run.json")
    member = schema.model_validate(record(path.parent)["config"] | {"out": str(out), "cuda_graph": False})
    assert run_folder(member) == path.parent
    return member


def test_the_papers_run_keeps_its_hash(paper):
    assert hashlib.sha256(json.dumps(PAPER, sort_keys=True).encode()).hexdigest()[:12] == PAPER_HASH
    folder = f"runs/atari-breakout/replay-on_target-on_q-conv_lr-0.00025_{PAPER_HASH}/seed-0"
    assert run_folder(paper) == Path(folder)


def test_the_report_compares_every_setting_that_the_paper_fixes():
    settings = settings_of(PAPER)
    assert protocol().items() <= settings.items()
    table_axes = {"env", "game", "replay", "target", "q", "lr"}
    other_parts = {"replay.alpha", "replay.beta", "adam.beta1", "adam.beta2", "adam.eps"}
    ours = {"env.max_episode_steps", "eval.held_out", "q.init"}
    assert settings.keys() - protocol().keys() == table_axes | other_parts | ours


def test_running_keys_and_spellings_leave_the_hash_alone():
    line = "env=atari q.init=paper game=Breakout lr=0.00025 steps=1e7 seed=3 out=x threads=3"
    line += " checkpoint.every_s=1 wandb=offline"
    assert settings_hash(cohort_of(line)[0]) == PAPER_HASH


@given(key=st.sampled_from(sorted(PAPER)))
def test_every_other_setting_changes_it(paper, key):
    section, _, field = key.partition(".")
    part, value = getattr(paper, section), PAPER[key]
    other = {str: "other", list: (), bool: not value, int: 7, type(None): 7, float: 0.123}[type(value)]
    if hasattr(part, "model_copy"):
        other = part.model_copy(update={field or "name": other})
    assert settings_hash(paper.model_copy(update={section: other})) != PAPER_HASH


def test_a_release_that_adds_a_setting_still_knows_earlier_runs(tmp_path):
    class Later(Config):
        added_later: int = 1

    member = stored_member(tmp_path, "finished", Later)
    assert is_done(member)
    assert not is_done(member.model_copy(update={"added_later": 3}))


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_a_stored_checkpoint_resumes_to_the_stored_result(sample, tmp_path, capsys):
    stopped, finished = (
        stored_member(tmp_path / kind, kind, sample=sample) for kind in ("stopped", "finished")
    )
    assert run_job([stopped]) == JobResult()
    assert "resuming from step 200" in capsys.readouterr().err
    # Another CPU may round differently.
    torch.testing.assert_close(weights(run_folder(stopped)), weights(run_folder(finished)), atol=1e-4, rtol=0)
    for ours, theirs in zip(rows(run_folder(stopped)), rows(run_folder(finished)), strict=True):
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "mend"), [('{"format": 2}', "Upgrade"), ('{"format": 1', "delete"), ('{"format": 1}', "delete")]
)
def test_a_newer_or_damaged_record_is_refused_and_kept(text, mend, tmp_path):
    member = stored_member(tmp_path, "finished")
    (run_folder(member) / "run.json").write_text(text)
    with pytest.raises(UsageError, match=mend):
        is_done(member)
    assert mend in run_job([member]).error
    assert (run_folder(member) / "run.json").read_text() == text


def test_the_manual_names_every_column_and_entry(tmp_path):
    members = members_in(tmp_path, "steps=10")
    run_job(members)
    manual = (ROOT / "docs" / "formats.md").read_text()
    names = [*COLUMNS["evals"], *COLUMNS["train"], *record(run_folder(members[0]))]
    assert [name for name in names if f"`{name}`" not in manual] == []


if __name__ == "__main__":
    line = "replay=prioritized replay.capacity=60 steps=240 q.convs=[[2,3,2]] q.hidden=[4] threads=1"
    run_job(members_in(Path(sys.argv[1], "finished"), line))
    stop_at(members_in(Path(sys.argv[1], "stopped"), line), 200)  # inside an evaluation
