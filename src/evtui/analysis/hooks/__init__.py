"""Analysis of hook invocations and of the stop hook."""
