"""The examples in docs/extending.md, run from a folder outside the checkout, and parts that are wrong."""

import csv
import re
import sys

import numpy as np
import pytest
import torch
from breaking import members_in, outcome, stop_at
from reference import compare_with_reference
from running import ROOT, SHORT, cohort_of, command, rows, same_weights, train, weights

from ablate import load_policy
from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.launching.preflight import check_sweep
from ablate.storage.identity import run_folder

ALL = "q=dueling replay=combined double=mellowmax"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The user's folder, holding each file that the page prints."""
    page = (ROOT / "docs/extending.md").read_text()
    for name, text in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def add_part(folder, switch, source):
    (folder / "mine.py").write_text(f"import numpy as np\nimport torch\nfrom torch import nn\n{source}\n")
    (folder / f"conf/{switch}/mine.yaml").write_text("name: mine\ncls: mine.Mine\n")
    return f"{switch}=mine"


def test_the_examples_go_from_an_empty_folder_to_a_table_of_effects(folder):
    line = f"{SHORT} steps=200 q=conv,dueling replay=on,combined double=off,mellowmax seed=[0,1]"
    trained = command(f"{line} hydra/launcher=local", folder)
    assert trained.returncode == 0, trained.stderr
    assert command("runs --out report --no-figures", folder, "analysis").returncode == 0
    with (folder / "report/effects.csv").open() as file:
        effects = {row["effect"] for row in csv.DictReader(file) if row["ci_low"]}
    assert {"q", "replay", "double"} <= effects


def test_own_parts_agree_in_a_cohort_and_alone_and_load_as_a_policy(folder):
    together, (alone,) = train("a", f"{ALL} seed=[0,1]")[1], train("b", f"{ALL} seed=1")
    torch.testing.assert_close(weights(together), weights(alone))
    module, states = sys.modules["dueling"].Dueling((1, 10, 7), 3), torch.eye(70).view(70, 1, 10, 7)
    module.load_state_dict(weights(alone))
    assert load_policy(alone).q_values(255 * states) == pytest.approx(
        module(states).detach().numpy(), abs=1e-5
    )


STATEFUL_SAMPLER = """
class Mine:
    def __init__(self):
        self.worst, self.counts = 0, np.zeros(1, int)
    def sample(self, stored, batch_size, rng):
        self.counts += 1
        steps = rng.integers(stored.start, stored.stop, batch_size)
        steps[0] = max(self.worst, stored.start)
        return steps, np.full(batch_size, 1 / (1 + self.counts[0] % 3))
    def feedback(self, steps, errors):
        self.worst = steps[errors.argmax()]
"""


def test_own_parts_resume_exactly(folder, monkeypatch):
    line = f"{ALL} {add_part(folder, 'replay', STATEFUL_SAMPLER)} seed=[0,1] checkpoint.every_s=0.02"
    unbroken = train("unbroken", line)
    mine, calls = sys.modules["mine"].Mine, []

    def feedback(self, steps, errors, real=mine.feedback):
        calls.append(1)
        if len(calls) == 140:
            raise RuntimeError("a power cut")
        real(self, steps, errors)

    monkeypatch.setattr(mine, "feedback", feedback)
    with pytest.raises(AssertionError, match="a power cut"):
        train("broken", line)
    resumed = train("broken", line)
    assert len(calls) < 140 + 2 * 88, "it went on from a save"
    assert all(map(same_weights, unbroken, resumed, strict=True))


def test_a_rule_that_is_the_maximum_trains_as_the_built_in_one(folder):
    part = add_part(
        folder, "double", "class Mine:\n def value(self, online, target): return target.max(1).values"
    )
    assert same_weights(train("a", part)[0], train("a")[0])


def test_munchausen_as_ones_own_loss_gives_the_built_ins_results(folder):
    line = "n_step=2 dueling=on steps=200 seed=[0,1]"
    own, built_in, plain = (
        train("runs", f"{line} {part}") for part in ("head=my_munchausen", "munchausen=on", "")
    )
    torch.testing.assert_close(weights(own[1]), weights(built_in[1]), atol=1e-5, rtol=0)
    assert [row["score"] for row in rows(own[1])] == [row["score"] for row in rows(built_in[1])]
    assert (weights(own[1])["output.bias"] - weights(plain[1])["output.bias"]).abs().max() > 1e-3


def test_a_torch_optimiser_takes_the_steps_that_it_would_on_a_module(folder):
    compare_with_reference("optimizer=adamw optimizer.options.weight_decay=5 batch_size=6 seed=[0,1]", 2e-3)
    compare_with_reference("optimizer=adamw lr_schedule=linear steps=16 learn_start=0 grad_clip=0.1", 2e-3)


TWO_OUTPUTS = """
class Mine:
    atoms = 2
    def q_values(self, outputs): return outputs.mean(2)
    def loss(self, batch, outputs):
        assert batch.state.shape == (32, 1, 10, 7) and batch.next_state.max() == 1 and batch.legal is None
        label = batch.reward[:, None] + batch.discount[:, None] * outputs.target_next.amax(1)
        return (outputs.online[range(32), batch.action] - label).square().sum(1)
"""


def test_the_later_kinds_are_the_same_in_a_cohort_alone_and_resumed(folder):
    line = f"{add_part(folder, 'head', TWO_OUTPUTS)} explore=persistent optimizer=adamw q=dueling dueling=on"
    line += " actors=2 replay=prioritized lr_schedule=linear steps=200"
    cohort, alone = members_in("cohort", f"{line} seed=[0,1]"), members_in("alone", f"{line} seed=1")
    stop_at(cohort, 130)
    assert (run_job(cohort).error, run_job(alone).error) == (None, None)
    assert outcome(cohort[1]) == outcome(alone[0])
    assert load_policy(run_folder(alone[0])).q_values(np.zeros((1, 10, 7))).shape == (3,)


def test_an_exploration_rule_decides_the_actions_after_the_warm_up(folder):
    part = add_part(
        folder, "explore", "class Mine:\n def choose(self, q, step, rng): return [int(step >= 1000)]"
    )
    (run,) = train("runs", f"env=lineworld {part} steps=2000 learn_start=0")
    # Left for ever, and from step 1,000 on right.
    assert [rows(run, "train")[at]["return"] for at in (44, -1)] == pytest.approx([-10, 0.7])


def test_a_sampler_hears_errors_that_are_not_clipped(folder):
    source = STATEFUL_SAMPLER.replace("self.worst = steps[errors.argmax()]", "HEARD.append(errors.max())")
    part = add_part(folder, "replay", f"HEARD = []{source}")
    train("runs", f"env=gym game=known_games:Coin-v0 loss=huber {part}")
    assert max(sys.modules["mine"].HEARD) > 1.9


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("double=mellowmax head=quantile", "needs a distribution"),
        ("double=mellowmax munchausen=on", "Use one of them"),
        ("head=my_munchausen double=on", "makes its own labels"),
        ("q=dueling q.norm=layer", "Add nn.LayerNorm"),
        ("q=dueling explore=noisy", "Use a built-in network"),
    ],
)
def test_a_part_that_a_switch_cannot_reach_is_refused(folder, line, reason):
    with pytest.raises(UsageError, match=reason):
        cohort_of(line)


def test_editing_a_part_starts_new_runs_but_a_comment_does_not(folder):
    def place():
        return run_folder(cohort_of("q=dueling")[0])

    first, source = place(), (folder / "dueling.py").read_text()
    (folder / "dueling.py").write_text(f"# a remark\n{source}")
    assert place() == first
    (folder / "dueling.py").write_text(source.replace("nn.ReLU", "nn.SiLU"))
    assert place() != first


def network(layer="nn.Linear(70, actions)", forward="def forward(self, x): return self.net(x.flatten(1))"):
    head = "class Mine(nn.Module):\n def __init__(self, shape, actions):\n  super().__init__()"
    return f"{head}\n  self.net = {layer}\n {forward}"


@pytest.mark.parametrize(
    ("switch", "source", "expected"),
    [
        ("q", network("nn.Linear(70, 5)"), r"Q-values of shape \(3, 3\).*returned shape \(3, 5\)"),
        ("q", network(forward="pass"), r"method forward\(self, states\)"),
        ("q", network("nn.Sequential(nn.Dropout(), nn.Linear(70, 3))"), "Remove dropout"),
        ("q", network("nn.Sequential(nn.BatchNorm1d(70), nn.Linear(70, 3))"), "running statistics"),
        ("q", "class Mine(nn.Module):\n def __init__(self): pass", r"__init__\(self, shape, actions\)"),
        ("q", "class Mine: pass", "subclass of torch.nn.Module"),
        ("q", "class Mien: pass", "Did you mean Mien"),
        ("replay", "class Mine: pass", r"method sample\(self, stored, batch_size, rng\)"),
        ("replay", "class Mine:\n def sample(self, s, n, rng): return [s[0]]", "must return 32 integers"),
        ("replay", "class Mine:\n def sample(self, s, n, rng): return [0] * n", "numbers from 0 to 0"),
        ("double", "class Mine: pass", r"method value\(self, online, target\)"),
        ("double", "class Mine:\n def value(self, a, b): return b.amax(0)", r"returned shape \(3,\)"),
        ("head", "class Mine: pass", r"method loss\(self, batch, outputs\)"),
        ("head", "class Mine:\n def loss(self, b, o): return o.online.sum()", r"shape \(32,\).*shape \(\)"),
        (
            "head",
            "class Mine:\n def loss(self, b, o): return o.target.sum(1)",
            "must depend on outputs.online",
        ),
        (
            "head",
            "class Mine:\n def loss(self, b, o): return o.online.sum(1) * torch.rand(32)",
            "draws random",
        ),
        ("head", "class Mine:\n atoms = 3\n def loss(self, b, o): pass", r"method q_values\(self, outputs\)"),
        ("explore", "class Mine: pass", r"method choose\(self, q, step, rng\)"),
        (
            "explore",
            "class Mine:\n def choose(self, q, s, rng): return q.argmax()",
            r"integers of shape \(1,\)",
        ),
        ("explore", "class Mine:\n def choose(self, q, s, rng): return [3]", "not legal"),
        ("optimizer", "class Mine: pass", "subclass of torch.optim.Optimizer"),
        ("optimizer", "class Mine(torch.optim.LBFGS): pass", r"method step\(self"),
    ],
)
def test_a_wrong_part_is_refused_before_training(folder, switch, source, expected):
    with pytest.raises(UsageError, match=expected):
        check_sweep([cohort_of(add_part(folder, switch, source))], 2**40, True)


def test_a_parts_own_exception_keeps_its_traceback(folder):
    result = command(add_part(folder, "q", network(forward="def forward(self, x): return 1 / 0")), folder)
    assert result.returncode != 0
    assert 'mine.py", line 8' in result.stderr and "ZeroDivisionError" in result.stderr
    assert not (folder / "runs").exists()
