"""Previews, applies, recovers and undoes changes."""
