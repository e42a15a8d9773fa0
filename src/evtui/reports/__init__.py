"""Renders results as text, JSON, Markdown, JUnit and HTML, and writes exports."""
