"""Every question that is put to DuckDB."""
