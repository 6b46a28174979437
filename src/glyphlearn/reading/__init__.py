"""Reading images with a model, one at a time or in batches."""
