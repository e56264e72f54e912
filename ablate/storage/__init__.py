"""What a run leaves on disk, and its mirror on W&B."""
