"""Q-functions with a run axis: every tensor starts with [runs, ...]."""
