"""Find the lines of a page.

`paper` parts ink from paper, `blobs` levels the ink and measures its pieces, `words` chains the letters,
`dirt` drops false words, `columns` puts the rest in blocks, `rows` joins them into lines, and `page` cuts
those out.
"""

from glyphlearn.images.layout.page import FoundLine, find_lines

__all__ = ["FoundLine", "find_lines"]
