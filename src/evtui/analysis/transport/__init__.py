"""Analysis of requests to the model provider."""
