import ast
import subprocess
import sys
from pathlib import Path

import pytest
from drawn import digits

import glyphlearn
from glyphlearn.registry import RECOGNISERS, Recogniser

LAYERS = """errors results text direction files progress stored _compute images pretrained
constraints segmentation datasets evaluation registry lines glyphs dials papers storage reading photos
cameras teaching evaluating model learners plots export service watching studio cli"""


def imported(node):
    """The layers that the code imports when it runs, inside functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
            if parts[0] == "glyphlearn" and parts[1:]:
                yield "model" if parts[1] in glyphlearn.__all__ else parts[1]
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_imports_run_one_way():
    package, order = Path(glyphlearn.__file__).parent, LAYERS.split()
    for source in package.rglob("*.py"):
        layer = source.relative_to(package).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            used = set(imported(ast.parse(source.read_bytes())))
            assert used <= set(order[: order.index(layer) + 1]), source


@pytest.mark.parametrize("layout", RECOGNISERS)
def test_each_recogniser_has_the_whole_protocol(layout):
    kind = RECOGNISERS[layout]
    wanted = {name for name in [*vars(Recogniser), *Recogniser.__annotations__] if name[0] != "_"}
    assert wanted <= {*dir(kind), *kind.__annotations__}


def test_a_glyph_model_is_ready_to_read_without_opencv(tmp_path):
    """Only a view that needs OpenCV imports it, when it is first computed."""
    glyphlearn.teach(*digits(2)).save(tmp_path / "m.glyph")
    script = (
        "import sys, glyphlearn; glyphlearn.load(sys.argv[1]).read_many([]);"
        "assert not {'cv2', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "m.glyph"], check=True)
