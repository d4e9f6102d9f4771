"""Runs an approved plan, verifies it, and recovers from a lost COMMIT."""
