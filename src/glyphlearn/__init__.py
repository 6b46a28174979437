"""Teach a computer to read your glyphs."""
