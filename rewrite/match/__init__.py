"""Plans how to match the rules of a pass. `plan.py` describes the result."""
