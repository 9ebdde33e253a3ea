"""Runs rules on the shaders of a dump, and verifies the result. A dialect reads and edits them."""
