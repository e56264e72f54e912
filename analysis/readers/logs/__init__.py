"""Other tools' logs: a reader for each format, and what makes runs of them."""
