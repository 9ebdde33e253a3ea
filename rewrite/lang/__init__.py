"""The rule language: parse, expand and infer sizes, giving one typed `Rule` per rule."""
