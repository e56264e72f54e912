"""From the command line to checked settings: Hydra's grammar, composition and each game's defaults."""
