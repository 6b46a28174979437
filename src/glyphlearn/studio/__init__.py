"""The studio: teach, correct and inspect in the browser. It needs the `studio` extra.

`folder` and `history` are the store. A `workspace` has the folder's `collection`, which is of `glyphs`,
`pages` or `photos`, and a `learner` that reteaches it. `routes` offers their views and actions to `static/`.
"""

from glyphlearn.studio.server import Studio

__all__ = ["Studio"]
