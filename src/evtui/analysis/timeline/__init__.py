"""The timeline: records in order of time."""
