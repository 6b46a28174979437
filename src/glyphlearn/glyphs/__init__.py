"""Recognise single glyphs."""
