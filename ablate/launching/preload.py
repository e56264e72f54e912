"""All that the server of `processes.py` does before it forks. Frozen objects also stay shared with its children."""

from ablate.launching.starting import built_to_last

with built_to_last():
    import ablate.launching.job
    import ablate.training.runner  # noqa: F401
