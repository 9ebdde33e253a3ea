"""Spells a plan from `rewrite.match` in Python, C or C++."""
