"""The studio: teach, correct and inspect in the browser. It needs the `studio` extra.

`folder` and `history` are the store. `state` reteaches in the background, for `glyphs` or for `lines`.
`photos` has crops and regions. `routes` offers all that over HTTP to `static/`, behind `guard`.
"""

from glyphlearn.studio.server import Studio

__all__ = ["Studio"]
