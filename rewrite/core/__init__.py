"""What each opcode means, written once in `defs/` over the primitives of `graph`."""
