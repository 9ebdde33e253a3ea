"""The IRs that are built in: their opcodes as data, their dump readers, and their hosts."""
