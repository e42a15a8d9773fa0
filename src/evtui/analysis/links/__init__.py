"""Which sessions, runs, hooks and requests belong together, and the records that prove it."""
