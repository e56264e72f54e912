"""Heads: from a network's outputs to Q-values and a loss, in plain torch."""
