"""Reading frames as they come: from a video file, a camera, a stream's address, or a folder that fills.

`sources` tells these apart. `folder`, `video` and `web` give their `frames`, and `live` paces and
reconnects those that cannot wait. `watcher` reads each frame, and `counter` checks a meter's values.
"""

from glyphlearn.watching.watcher import Observation, watch

__all__ = ["Observation", "watch"]
