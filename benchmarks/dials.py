"""Fixed cameras: two dials taught from a table, and a counter in a turned region."""

import json
import tempfile
import time
from pathlib import Path

import glyphlearn
from benchmarks.common import Run, print_table
from glyphlearn.cameras.frames import list_frames
from glyphlearn.images.load import load_pages
from glyphlearn.segmentation.regions import read_regions

# The water meter comes with no regions. This box was drawn around its counter on a training frame.
COUNTER = {"name": "total", "box": [272, 103, 562, 171], "angle": 34.5}


def report(run: Run) -> None:
    dials, meter = run.data / "photos" / "dials", run.data / "photos" / "water-meter"
    with tempfile.TemporaryDirectory() as folder:
        reference = (meter / "train" / "530_21419.jpg").absolute()
        counter = Path(folder, "regions.json")
        counter.write_text(json.dumps({"reference": str(reference), "regions": [COUNTER]}))
        sets = {
            "dials": (dials / "train.csv", dials / "test.csv", dials / "regions.json"),
            "water-meter": (meter / "train", meter / "test", counter),
        }
        print_table(
            "Fixed cameras, built-in",
            [
                "Set",
                "Frames",
                "Aligned",
                "Wholly right",
                "Read",
                "Wrong among read",
                "Teaching (CPU s)",
                "A frame (CPU ms)",
            ],
            ([name, *_measured(run, *paths)] for name, paths in sets.items() if run.wants(name)),
        )


def _measured(run: Run, train: Path, test: Path, regions: Path) -> list[object]:
    start = time.process_time()
    model = glyphlearn.teach(train, regions=regions, pretrained="off")
    teaching = time.process_time() - start
    frames = run.tested(list_frames(test, None, [region.name for region in read_regions(regions).regions]))
    evaluation = model.test([frame.image for frame in frames], [frame.labels for frame in frames])
    decoded = [next(load_pages(frame.image)).pixels for frame in frames]
    start = time.process_time()
    list(model.read_many(decoded, jobs=1))
    each = 1000 * (time.process_time() - start) / len(frames)
    whole = evaluation.tallies["whole readings"]
    return [
        len(frames),
        whole.total,
        evaluation.right,
        whole.read,
        whole.wrong,
        f"{teaching:.1f}",
        f"{each:.1f}",
    ]
