"""Whole photos: finding the taught kind of value among all else, for the line recogniser to read."""
