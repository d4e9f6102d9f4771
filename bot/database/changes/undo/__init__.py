"""Reverses an applied change from its row images."""
