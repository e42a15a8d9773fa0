"""Finding the few lines of large evidence that may hold a secret or be damaged. It imports little, to start quickly."""
