"""Recognise lines of text."""
