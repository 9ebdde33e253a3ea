"""`--verify`: evaluates each rewrite, and then the whole shader, before and after."""
