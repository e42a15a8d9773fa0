"""Analysis of Babysitter SDK runs."""
