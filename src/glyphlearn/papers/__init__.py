"""The papers' methods, one to a folder: the algorithm and its defaults, the scikit-learn estimators
(`estimators.py`) and the classifier behind `--method` (`method.py`, built on `adapter.py`).
"""
