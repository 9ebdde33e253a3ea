"""Deciding how far a replacement can be from the exact value: the goals of `spec.accuracy`."""
