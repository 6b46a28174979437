"""The rules of the ALTO 4 and PAGE 2019 schemas for the elements that we write, and what importers add."""

import re
from datetime import datetime

from lxml import etree

ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
BOX = "HPOS VPOS WIDTH HEIGHT"
# For each element: a pattern for its children, its required attributes, and its optional ones.
RULES = {
    ALTO: {
        "alto": ("Description (Tags )?(ReadingOrder )?Layout ", "schemaLocation", ""),
        "Description": ("MeasurementUnit sourceImageInformation ", "", ""),
        "MeasurementUnit": ("", "", ""),
        "sourceImageInformation": ("fileName ", "", ""),
        "fileName": ("", "", ""),
        "Layout": ("(Page )+", "", ""),
        "Page": ("(PrintSpace )?", "ID PHYSICAL_IMG_NR", "WIDTH HEIGHT QUALITY QUALITY_DETAIL"),
        "PrintSpace": ("(TextBlock )*", "", BOX),
        "TextBlock": ("(Shape )?(TextLine )*", "ID", f"{BOX} IDNEXT href title"),
        "TextLine": ("Shape (String (SP )?)+(HYP )?", "ID BASELINE", BOX),
        "Shape": ("Polygon ", "", ""),
        "Polygon": ("", "POINTS", ""),
        "String": ("(Glyph )*", "CONTENT", f"{BOX} ID WC"),
        "SP": ("", "", BOX),
        "Glyph": ("", "CONTENT", f"{BOX} GC"),
    },
    PAGE: {
        "PcGts": ("Metadata Page ", "schemaLocation", ""),
        "Metadata": ("Creator Created LastChange ", "", ""),
        **dict.fromkeys(["Creator", "Created", "LastChange", "Unicode"], ("", "", "")),
        "Page": ("(ReadingOrder )?(TextRegion )*", "imageFilename imageWidth imageHeight", "custom"),
        "ReadingOrder": ("OrderedGroup ", "", ""),
        "OrderedGroup": ("(RegionRefIndexed )+", "id", ""),
        "RegionRefIndexed": ("", "index regionRef", ""),
        "TextRegion": ("Coords (TextLine )*(TextEquiv )*", "id", "comments"),
        "TextLine": ("Coords Baseline (Word )*(TextEquiv )*", "id", "readingDirection"),
        "Word": ("Coords (TextEquiv )*", "id", ""),
        "Coords": ("", "points", ""),
        "Baseline": ("", "points", ""),
        "TextEquiv": ("Unicode ", "", "conf index"),
    },
}
VALUES = {
    "ID id": r"[A-Za-z_][\w.-]*",
    f"{BOX} PHYSICAL_IMG_NR imageWidth imageHeight index": r"\d+",
    "WC GC conf": r"0\.\d+|1\.0*",
    "points": r"(\d+,\d+ )+\d+,\d+",
    "POINTS": r"(\d+ \d+ ){2,}\d+ \d+",
    "BASELINE": r"(\d+ \d+ )+\d+ \d+",
}


def checked(document):
    """Assert that a document follows the rules, and return its root."""
    root = etree.fromstring(document.encode())
    namespace, ids = etree.QName(root).namespace, root.xpath("//@id | //@ID")
    assert len(set(ids)) == len(ids)
    assert set(root.xpath("//@regionRef | //@IDNEXT")) <= set(ids)
    for element in root.iter("{*}*"):
        name = etree.QName(element)
        children, required, optional = RULES[namespace][name.localname]
        found = {etree.QName(key).localname: value for key, value in element.items()}
        assert name.namespace == namespace
        assert re.fullmatch(children, "".join(f"{etree.QName(c).localname} " for c in element.iterfind("*")))
        assert {*required.split()} <= found.keys() <= {*required.split(), *optional.split()}, name
        for keys, pattern in VALUES.items():
            assert all(re.fullmatch(pattern, found[key]) for key in found.keys() & keys.split()), found
        assert name.localname != "Glyph" or len(found["CONTENT"]) == 1
        assert name.localname not in ("Created", "LastChange") or datetime.fromisoformat(element.text)
    return root
