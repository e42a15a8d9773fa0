"""The queries on the loaded evidence."""
