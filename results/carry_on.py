"""python results/carry_on.py MODEL_PT SETTINGS...: one run that starts from a finished run's weights.

A trial, not a feature: run.json does not know of those weights, so give it an `out` of its own.
"""

import runpy
import sys
from unittest.mock import patch

import torch

from ablate.networks.layered import Layered

if __name__ == "__main__":
    weights = torch.load(sys.argv.pop(1), weights_only=True)
    with patch.object(Layered, "initial", return_value=weights):
        runpy.run_module("ablate", run_name="__main__")
