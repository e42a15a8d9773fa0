"""The proxy's traces and requests."""
