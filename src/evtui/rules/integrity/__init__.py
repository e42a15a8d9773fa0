"""Evidence that is damaged, altered or leaks a secret."""
