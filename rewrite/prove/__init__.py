"""Decide one rule."""
