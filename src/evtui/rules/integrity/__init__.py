"""Rules for evidence that is damaged, was altered or leaks a secret."""
