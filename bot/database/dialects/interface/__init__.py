"""The base classes and types that each engine implements."""
