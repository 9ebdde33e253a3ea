"""Mesa's own rule tables: run one, and say the same in the rule language."""
