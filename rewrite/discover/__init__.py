"""`rewrite discover`: from shaders to the proved rules that would make them cheaper."""
