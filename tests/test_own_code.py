"""The user's own code belongs to a run's identity."""

import json
import re
import sys

import pytest
from breaking import members_in, record, stop_at
from running import ROOT, cohort_of, rows, train

from ablate import load_policy
from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.own_code import versions_of
from ablate.sources import edited_since, package_versions
from ablate.storage.identity import run_folder
from ablate.sweeps.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")

POND = """
import gymnasium
gymnasium.register("Pond-v0", "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv", max_episode_steps=2,
                   kwargs={"desc": ["SF", "FG"], "is_slippery": False})
"""
PROJECT = {
    "shop/__init__.py": "import gymnasium\ngymnasium.register('Shop-v0', 'shop.envs.till:Till')",
    "shop/envs/__init__.py": "",
    "shop/envs/till.py": """
import importlib
from toy_games import Counter
from ..prices import PRICE
class Till(Counter):
    def step(self, action):
        from taxes import rates
        importlib.import_module("ledger")
        return super().step(action)
""",
    "shop/prices.py": "import currency\nPRICE = 1",
    "shop/unused.py": "",
    "taxes/rates.py": "",
    "currency.py": "",
    "ledger.py": "",
    "notes.py": "",
    "tips.py": "import gymnasium, generosity\nclass Tips(gymnasium.Wrapper): pass",
    "generosity.py": "",
    "best.py": "from formulas import *\nclass Best:\n def value(self, online, target): return target.amax(1)",
    "formulas.py": "",
    "conf/double/best.yaml": "name: best\ncls: best.Best",
}
SHOP = "env=gym game=shop:Shop-v0 env.wrappers=[tips.Tips] double=best"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(files, folder=tmp_path):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        monkeypatch.syspath_prepend(folder)

    before = set(sys.modules)
    yield write
    versions_of.cache_clear()
    for name in set(sys.modules) - before:
        if str(tmp_path) in repr(vars(sys.modules[name]).get("__spec__")):
            del sys.modules[name]


def place(line):
    return run_folder(cohort_of(line)[0])


def test_an_edited_environment_is_trained_anew(write):
    write({"pond.py": POND})
    line = "env=gym game=pond:Pond-v0 q=linear lr=1e-2 gamma=0.5 epsilon.end=1"
    (firm,) = train("runs", line)
    write({"pond.py": POND.replace("False", "True")})
    (slippery,) = train("runs", line)
    assert rows(firm)[-1]["score"] == 1 and rows(slippery)[-1]["score"] < 0.7
    assert edited_since(load_policy(slippery).config) == []
    with pytest.warns(UserWarning, match="The code of pond:Pond-v0 has changed"):
        load_policy(firm)


def test_every_local_module_behind_a_game_a_wrapper_or_a_part_counts_and_no_other(write):
    write(PROJECT)
    first, counting = place(SHOP), set()
    for name in (name for name in PROJECT if name.endswith(".py")):
        write({name: f"{PROJECT[name]}\nCHANGE = 1"})
        counting |= {name} if place(SHOP) != first else set()
        write({name: f"# a remark\n\n{PROJECT[name]}"})
        assert place(SHOP) == first
    assert set(PROJECT) - counting == {"shop/unused.py", "notes.py", "conf/double/best.yaml"}


def test_a_part_that_imports_nothing_local_keeps_its_earlier_digest(write):
    source = "import torch\n\n\nclass Best:\n    pass\n"
    write({"best.py": source, "conf/double/best.yaml": "name: best\ncls: best.Best"})
    assert cohort_of("double=best")[0].double.source == "b2744471"  # as the first release gave it


def test_an_edit_between_stop_and_resume_starts_another_run(write, capsys):
    write({"pond.py": POND})
    line = "env=gym game=pond:Pond-v0 q.hidden=[8] batch_size=4"
    stop_at(stopped := members_in("runs", line), 200)
    write({"pond.py": POND.replace("max_episode_steps=2", "max_episode_steps=2, reward_threshold=1")})
    assert train("runs", line) != [run_folder(stopped[0])]
    assert "resuming" not in capsys.readouterr().err and record(run_folder(stopped[0]))["step"] == 200


def test_an_edit_in_the_middle_of_a_sweep_does_not_relabel_the_loaded_code(write):
    write({"pond.py": POND})
    members = cohort_of("env=gym game=pond:Pond-v0")
    write({"pond.py": POND.replace("False", "True")})
    assert run_folder(prepare(members)[0]) == run_folder(members[0])


PAYING = """
import pathlib, gymnasium, toy_games
class Paying(toy_games.Counter):
    def reset(self, **options):
        self.rewards = (float(pathlib.Path("pay.txt").read_text()), 0, 0)
        return super().reset(**options)
gymnasium.register("Paying-v0", Paying)
"""


def test_a_game_whose_data_changed_does_not_resume(write):
    write({"paying.py": PAYING, "pay.txt": "1"})
    members = members_in("runs", "env=gym game=paying:Paying-v0 q.hidden=[8] batch_size=4")
    stop_at(members, 150)  # an episode has just begun, so only the earlier ones show the change
    write({"pay.txt": "2"})
    assert "played differently" in run_job(members).error


def test_nor_is_it_trained_on(write, capsys):
    write({"paying.py": PAYING, "pay.txt": "1"})
    line = "env=gym game=paying:Paying-v0 q.hidden=[8] batch_size=4"
    train("runs", f"{line} steps=200")
    write({"pay.txt": "2"})
    assert {row["score"] for row in rows(train("runs", line)[0])} == {2}
    assert "starting afresh" in capsys.readouterr().err


def install(write, site, version, **origin):
    files = {
        "pond.py": POND,
        "pond_games-0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: pond-games\nVersion: {version}",
        "pond_games-0.dist-info/RECORD": "pond.py,,",
    }
    write(files | ({"pond_games-0.dist-info/direct_url.json": json.dumps(origin)} if origin else {}), site)


@pytest.mark.parametrize("site", ["site-packages", "target"])
def test_an_installed_environment_is_known_by_its_version(site, write, tmp_path):
    install(write, tmp_path / site, "1.5")
    (config,) = cohort_of("env=gym game=pond:Pond-v0")
    assert (config.env.source, package_versions(config)) == (None, {"pond-games": "1.5"})


def test_a_new_version_of_it_neither_resumes_nor_trains_on(write, tmp_path, capsys):
    install(write, tmp_path / "site-packages", "1.5")
    line = "env=gym game=pond:Pond-v0 q=linear batch_size=4"
    (finished,) = train("runs", f"{line} steps=100")
    assert record(finished)["versions"]["pond-games"] == "1.5"
    stop_at(stopped := members_in("runs", f"{line} seed=1"), 200)
    install(write, tmp_path / "site-packages", "1.6")
    versions_of.cache_clear()  # as in a new process
    assert "played with pond-games 1.5, and 1.6 is installed now" in run_job(stopped).error
    capsys.readouterr()
    train("runs", line)
    assert (
        "starting afresh, not from the run of 100 steps: pond:Pond-v0 was played" in capsys.readouterr().err
    )


def test_one_installed_from_a_folder_is_known_by_its_code(write, tmp_path):
    install(write, tmp_path / "site-packages", "0.0.1", url="file:///pond", dir_info={})
    first = place("env=gym game=pond:Pond-v0")
    write({"site-packages/pond.py": POND.replace("False", "True")})
    assert place("env=gym game=pond:Pond-v0") != first


def test_a_missing_import_of_the_users_module_is_not_taken_for_the_module(write):
    write({"pond.py": "import not_installed"})
    with pytest.raises(ModuleNotFoundError, match="not_installed"):
        cohort_of("env=gym game=pond:Pond-v0")
    with pytest.raises(UsageError, match="no module 'pnod'"):
        cohort_of("env=gym game=pnod:Pond-v0")


def test_the_manuals_own_environment_trains(write):
    page = (ROOT / "docs" / "environments.md").read_text()
    write(dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)))
    (run,) = train("runs", "env=gym game=corridor:Corridor-v0 env.kwargs.length=3 q=linear lr=0.02 gamma=0.5")
    assert rows(run)[-1]["score"] >= -2
