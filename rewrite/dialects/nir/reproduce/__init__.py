"""Findings in a Mesa table, as tests for Mesa's own suite that run the real pass."""
