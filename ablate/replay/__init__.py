"""Where transitions are kept (`memory`, `frames`) and which of them an update sees (the samplers)."""
