"""How an agent in training chooses its actions."""
