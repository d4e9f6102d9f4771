"""Parsing SQL, and cutting it into fragments."""
