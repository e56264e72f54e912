"""How a part hands one cohort member's state to a checkpoint, and takes it back."""

from typing import Any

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
