"""What each pane shows, as plain frozen values."""
