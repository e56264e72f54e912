import os
import sys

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
