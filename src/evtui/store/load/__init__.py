"""Loads files into DuckDB: reading, masking, assigning to scenarios, and following."""
