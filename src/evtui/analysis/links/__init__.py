"""Links the sessions, runs, hooks and requests that belong together, and cites the records that prove it."""
