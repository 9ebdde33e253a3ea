"""Finds what is probably a mistake in rules that are sound. `runner.lint` runs every lint."""
