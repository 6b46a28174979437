"""What the scikit-learn estimators share. `--method` never imports this, as scikit-learn is slow to load."""
