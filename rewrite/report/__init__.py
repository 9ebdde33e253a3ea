"""Verdicts for people and for CI: text, JSON, SARIF, JUnit XML and baselines."""
