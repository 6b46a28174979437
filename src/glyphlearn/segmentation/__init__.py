"""Find the lines of text in an image."""
