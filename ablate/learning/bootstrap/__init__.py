"""Bootstrap rules: what a label takes from the next state."""
