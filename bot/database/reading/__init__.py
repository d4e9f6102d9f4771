"""Runs a read, to show it or to download it."""
