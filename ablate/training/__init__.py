"""One cohort from its first step to its last: the loop, and what watches and saves it."""
