"""Pictures of fitted estimators. Each draws on `ax`, or on the current axes, and returns those."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError(
        'glyphlearn.plots needs the extra "plots", as matplotlib is missing; '
        'in glyphlearn\'s source folder, run: pip install ".[plots]"'
    )

from glyphlearn.plots.glyphs import descriptors, gas, matching_ratios, points_of_interest, radial_grid
from glyphlearn.plots.maps import component_plane, hits, label_map, prototypes, u_matrix

__all__ = [
    "component_plane",
    "descriptors",
    "gas",
    "hits",
    "label_map",
    "matching_ratios",
    "points_of_interest",
    "prototypes",
    "radial_grid",
    "u_matrix",
]
