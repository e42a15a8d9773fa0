"""Records in order of time, and what the joins add to that order."""
