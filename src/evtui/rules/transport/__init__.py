"""Rules for requests that failed at the proxy or the model provider."""
