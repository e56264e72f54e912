"""W&B's exports, in each of their shapes."""
