"""Files into DuckDB: reading, masking, placing in scenarios, and following."""
