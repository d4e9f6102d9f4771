"""The tools that the model may call: their definitions, how they run, and their results."""
