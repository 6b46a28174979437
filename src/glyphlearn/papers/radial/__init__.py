"""Radial codes and LVQ."""
