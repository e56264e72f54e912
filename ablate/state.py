"""How a part hands one cohort member's state to a checkpoint, and takes it back."""

import json
from typing import Any

import numpy as np

from ablate.errors import UsageError

# Nested dicts whose leaves are NumPy arrays or anything that JSON can hold.
State = dict[str, Any]


class MemberArrays:
    """For a part whose whole state is the attributes named in `saved`, each with the run axis first."""

    saved: tuple[str, ...] = ()

    def state(self, member: int) -> State:
        return {name: getattr(self, name)[member, ...] for name in self.saved}

    def restore(self, member: int, state: State) -> None:
        for name in self.saved:
            getattr(self, name)[member] = state[name]


def can_be_saved(value: Any) -> bool:
    """Whether it would come back from a checkpoint as it is."""
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except TypeError:
        return False


def attributes_of(instance: Any, name: str | None) -> State:
    """The state of an instance of a user's own class `name`."""
    for attribute, value in vars(instance).items():
        if not can_be_saved(value):
            raise UsageError(
                f"{name} could not resume: its attribute '{attribute}' is a {type(value).__name__}. "
                "Keep state in NumPy arrays, numbers, strings and lists, and draw from the `rng` given."
            )
    return dict(vars(instance))
