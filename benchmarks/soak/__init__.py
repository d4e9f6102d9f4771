"""Exactly once, while processes are killed, answers are lost and an application writes."""
