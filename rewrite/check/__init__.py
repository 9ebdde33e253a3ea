"""Proving many rules: worker processes, the cache and the project's settings."""
