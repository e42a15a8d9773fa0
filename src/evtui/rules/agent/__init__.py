"""Rules for agents that never started, ended abnormally, or failed their test."""
