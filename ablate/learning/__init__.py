"""The agent: how it acts, and how it updates its weights."""
