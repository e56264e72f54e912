"""Q-networks. A plain torch module defines one, and `Network` runs it for a cohort: [runs, batch, ...]."""
