"""Sessions as their own harness recorded them."""
