import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"  # the test processes share the cores
os.environ["LOKY_MAX_CPU_COUNT"] = (
    "1"  # and so jobs run in the test's own process, unless it asks for workers
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _denormals():
    """Training flushes them for the whole process, and Hypothesis then refuses to draw floats."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The user's folder, holding each file that docs/extending.md prints."""
    page = (Path(__file__).parents[1] / "docs/extending.md").read_text()
    for name, text in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)
