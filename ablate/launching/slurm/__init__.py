"""Both ways of using SLURM: a command that waits, and a plain array that needs no process on the login node."""
