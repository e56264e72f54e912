import os

from hypothesis import settings

os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"  # the test processes share the cores

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
