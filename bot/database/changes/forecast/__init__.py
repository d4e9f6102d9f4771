"""Works out what a statement would do, by reading alone."""
