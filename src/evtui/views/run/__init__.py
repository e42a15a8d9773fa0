"""The Run view, and the table of runs."""
