"""What the gate needs from an engine. Each engine's code depends on this alone."""
