"""Ablation studies of DQN."""
