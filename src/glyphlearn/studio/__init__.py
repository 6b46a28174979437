"""The studio: teach, correct and inspect in the browser. It needs the `studio` extra.

`folder` and `history` are the store. The `workspace` makes every change. Its `workbench` has the folder's
`collection`, which is of `glyphs`, `pages` or `photos`, and a `learner` that reteaches it. `routes` offers
their views and actions to the page in `static/`.
"""

from glyphlearn.studio.server import Studio

__all__ = ["Studio"]
