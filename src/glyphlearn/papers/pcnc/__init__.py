"""Permutation coding and LIRA."""
