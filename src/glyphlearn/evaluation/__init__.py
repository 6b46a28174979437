"""How well a model does, on its own examples and on test data."""
