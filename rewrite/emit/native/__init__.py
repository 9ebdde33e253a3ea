"""The C++ and Rust targets. Both print one `Module`, so their hosts have the same methods."""
