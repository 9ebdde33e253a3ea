"""Prints the statements of `rewrite.match` as Python, C, C++ or Rust."""
