"""The synthetic lines and the training run that make the starter network. Not part of the wheel."""
