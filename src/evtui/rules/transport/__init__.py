"""Requests that failed at the proxy or the provider."""
