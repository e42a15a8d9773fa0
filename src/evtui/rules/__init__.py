"""One module for each failure class, and one that orders causes and consequences."""
