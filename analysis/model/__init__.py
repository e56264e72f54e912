"""Runs, settings, options and the paper's numbers: what every other layer speaks of."""
