"""What a statement would do, found by reading alone."""
