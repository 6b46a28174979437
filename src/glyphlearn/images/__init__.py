"""Images: loading, drawing from fonts, finding the foreground, and warping."""
