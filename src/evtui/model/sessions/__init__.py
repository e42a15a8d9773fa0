"""Which records belong to one session, and what proves it."""
