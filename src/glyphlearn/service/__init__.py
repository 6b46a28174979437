"""Reading over HTTP. It needs the `serve` extra.

`reading` is the `/read` route, and `listener` runs an application behind `guard`. The studio shares these.
"""
