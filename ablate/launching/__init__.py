"""Checking a sweep, and running its jobs on this machine or on SLURM."""
