"""Text, JSON, Markdown, JUnit, HTML and exports."""
