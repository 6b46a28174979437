"""Reading over HTTP. It needs the `serve` extra.

`reading` is the `/read` route, and `listener` runs an application behind `guard`. The studio shares these.
`server` offers them alone, with the `served_model` and the page in `static/` that describes them.
"""

from glyphlearn.service.server import Server

__all__ = ["Server"]
