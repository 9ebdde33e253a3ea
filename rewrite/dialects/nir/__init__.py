"""Mesa's NIR."""
