"""Labelled examples: scanning folders, tables, IDX, ALTO and PAGE files, and loading their images."""
