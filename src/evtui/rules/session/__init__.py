"""Rules for a session ID that was lost, changed or bound to the wrong run."""
