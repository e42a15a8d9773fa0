"""What a test runner recorded: its declaration, its commands and its checks."""
