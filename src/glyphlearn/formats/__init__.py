"""Files: sources in, the model file, results out."""
