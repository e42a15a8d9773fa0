"""A session's ID that was lost, changed or bound to the wrong run."""
