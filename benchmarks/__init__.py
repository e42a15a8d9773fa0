"""Measures evtui against its peers and its targets. Run `python -m benchmarks --help`; it needs Linux."""
