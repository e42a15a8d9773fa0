"""Records in order of time."""
