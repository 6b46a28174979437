"""Whether others can open our ALTO and PAGE: their schemas, and Kraken's parser.

Each test page under documents/ is read whole, and from its own XML, and written in both formats.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

import glyphlearn
from benchmarks.common import print_table
from glyphlearn import Result
from glyphlearn.datasets.transcriptions import images_of_pages
from glyphlearn.text import one_line

# Kraken pins other versions of our dependencies, so it runs in a Python of its own.
KRAKEN = """
import json, sys
from kraken.lib.xml import XMLPage

for file in sys.argv[1:]:
    page = XMLPage(file)
    print(json.dumps([[line.text for line in page.get_sorted_lines()], page.imagename.is_file()]))
"""
COLUMNS = "Files", "Valid", "Lines", "Found by Kraken", "With our text", "Images found"


def report(data: Path, kraken: str, page_schema: Path | None) -> None:
    schemas = {"alto": data / "formats/alto/alto-4-3.xsd", "page": page_schema}
    checks = {form: etree.XMLSchema(etree.parse(path)) for form, path in schemas.items() if path}
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        written = list(_documents(data, Path(scratch)))
        command = [kraken, "-c", KRAKEN, *(path for path, *_ in written)]
        opened = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        for (path, source, form, result), (texts, image) in zip(
            written, map(json.loads, opened), strict=True
        ):
            ours = Counter(one_line(line.text or "") for line in result.lines or ())
            same = (ours & Counter(map(one_line, texts))).total()
            valid = form in checks and checks[form].validate(etree.parse(path))
            counts[source, form].update(
                dict(zip(COLUMNS, (1, valid, ours.total(), len(texts), same, image), strict=True))
            )
    rows = ([*kind, *(int(count[column]) for column in COLUMNS)] for kind, count in sorted(counts.items()))
    print_table("Importers", ["Read from", "Written as", *COLUMNS], rows)


def _documents(data: Path, scratch: Path) -> Iterator[tuple[Path, str, str, Result]]:
    """Write the documents. Yield each one's path, what was read for it, its format and its result."""
    starter, files = glyphlearn.load("starter"), sorted(map(str, data.glob("documents/*/test/**/*.*")))
    marked = {page.file: images[0] for page, images in images_of_pages(files)}
    for number, result in enumerate(starter.read_many([*dict.fromkeys(marked.values()), *marked])):
        source = "an image" if not result.image else etree.QName(etree.parse(result.file).getroot()).localname
        for form in "alto", "page":
            glyphlearn.write(result, path := scratch / f"{number}.{form}.xml", form)
            yield path, {"alto": "ALTO", "PcGts": "PAGE"}.get(source, source), form, result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.importers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--kraken", default=sys.executable, metavar="PYTHON", help="a Python that has Kraken")
    parser.add_argument("--page-schema", type=Path, metavar="FILE", help="PAGE's schema of 2019")
    report(**vars(parser.parse_args()))
