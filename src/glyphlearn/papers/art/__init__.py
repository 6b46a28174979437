"""Adaptive resonance."""
