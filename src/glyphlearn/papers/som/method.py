"""`--method som`: a self-organising map of radial codes, whose units are labelled by their hits."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.papers.radial.lvq import Cascade
from glyphlearn.papers.radial.method import RadialMethod
from glyphlearn.papers.som import kohonen as som

UNITS_PER_CLASS = 22  # the radial paper has 625 units for 28 classes
MAX_SIDE = 64  # training time grows with the square of the number of units


class Som(RadialMethod):
    """The default training, on a map that grows with the number of classes, as each needs its own units."""

    name = "a self-organising map"

    @classmethod
    def quantise(cls, codes: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        count = int(classes.max()) + 1
        side = min(int(np.sqrt(UNITS_PER_CLASS * count)) + 1, MAX_SIDE)
        lattice, steps = som.MapLattice((side, side)), som.default_steps(side * side)
        units = som.pca_init(codes, lattice)
        som.train_online(units, lattice, codes, som.default_annealing(lattice), range(steps), steps, rng)
        return Cascade.single(units, som.label_by_hits(units, codes, classes), count)
