import re
from pathlib import Path

import glyphlearn

LAYERS = "errors results text files compute images features methods formats model learners plots studio cli"


def test_imports_run_one_way():
    package, order = Path(glyphlearn.__file__).parent, LAYERS.split()
    for source in package.rglob("*.py"):
        layer = source.relative_to(package).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            used = re.findall(
                r"^\s*(?:from|import) glyphlearn\.(\w+)", source.read_text("utf-8"), re.MULTILINE
            )
            assert set(used) <= set(order[: order.index(layer) + 1]), source
