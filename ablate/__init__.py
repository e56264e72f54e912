"""Ablation studies of DQN. Train with `python -m ablate`; use a trained agent with `ablate.load_policy`."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ablate.policy import Policy


def load_policy(folder: str | PathLike[str]) -> Policy:
    """The final agent of the run in `folder`, on the CPU."""
    from ablate.policy import Policy  # torch takes a second to import, which --help should not wait for

    return Policy.load(folder)
