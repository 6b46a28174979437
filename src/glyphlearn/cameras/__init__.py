"""Teach and read the named regions of a fixed camera's frames."""
