"""A user's own sampler: one instance for each member, so that members cannot mix."""

from collections.abc import Sequence

import numpy as np

from ablate.config import Part
from ablate.errors import UsageError
from ablate.plugins import instantiate, require_method
from ablate.replay.samplers import Sampler
from ablate.state import State, attributes_of
from ablate.streams import generator


class CustomSampler(Sampler):
    def __init__(self, part: Part, seeds: Sequence[int], batch_size: int) -> None:
        self._name, self._seeds, self._batch_size = part.cls, seeds, batch_size
        self._instances = [instantiate(part) for _ in seeds]
        require_method(part, self._instances[0], "sample", "stored", "batch_size", "rng")
        self.wants_errors = hasattr(self._instances[0], "feedback")
        if self.wants_errors:
            require_method(part, self._instances[0], "feedback", "steps", "errors")

    def sample(self, stored: range, update: int, weights: np.ndarray) -> np.ndarray:
        steps = np.empty(weights.shape, np.int64)
        for member, (seed, instance) in enumerate(zip(self._seeds, self._instances, strict=True)):
            answer = instance.sample(stored, self._batch_size, generator(seed, "sampling", update))
            chosen, weight = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, 1.0)
            steps[member] = self._checked(np.asarray(chosen), np.shape(weight), stored)
            weights[member] = weight
        return steps

    def _checked(self, steps: np.ndarray, weights_shape: tuple[int, ...], stored: range) -> np.ndarray:
        shape = (self._batch_size,)
        if steps.shape != shape or steps.dtype.kind not in "iu" or weights_shape not in ((), shape):
            got = f"{steps.dtype} of shape {steps.shape}"
            got += f" and weights of shape {weights_shape}" if weights_shape else ""
        elif steps.min() < stored.start or steps.max() >= stored.stop:
            got = f"numbers from {steps.min()} to {steps.max()}"
        else:
            return steps
        raise UsageError(
            f"{self._name}.sample must return {self._batch_size} integers from `stored`, here {stored}, "
            f"or a tuple of those and as many weights. It returned {got}."
        )

    def feedback(self, steps: np.ndarray, errors: np.ndarray) -> None:
        for instance, own_steps, own_errors in zip(self._instances, steps, errors, strict=True):
            instance.feedback(own_steps.copy(), own_errors.copy())

    def state(self, member: int) -> State:
        return attributes_of(self._instances[member], self._name)

    def restore(self, member: int, state: State) -> None:
        vars(self._instances[member]).update(state)
