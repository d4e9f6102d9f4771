"""Follows each name in a statement to its table, and each masked column to its uses."""
