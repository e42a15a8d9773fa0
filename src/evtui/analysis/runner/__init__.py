"""Analysis of what a test runner did."""
