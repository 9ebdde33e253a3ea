"""What each opcode means, written once in `.rw` files over the primitives of `graph`."""
