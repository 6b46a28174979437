"""Draw the README's picture from what the demo reads: python -m benchmarks.picture docs/teach-and-read.png"""

import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import glyphlearn
from glyphlearn.cli.demo import run_demo

CELL, READ, REFUSED = 44, (0, 120, 70), (200, 30, 30)


def draw(folder: Path) -> Image.Image:
    sheet, model = Image.new("RGB", (1240, 215), "white"), glyphlearn.load(folder / "digits.glyph")
    pen = ImageDraw.Draw(sheet)

    def write(
        text: str, x: float, y: float, size: int = 20, colour: object = "black", anchor: str = "la"
    ) -> None:
        pen.text((x, y), text, colour, ImageFont.load_default(size), anchor)

    write("Teach it ten of each ...", 20, 10)
    for digit in range(10):
        for row in range(3):
            example = Image.open(folder / f"examples/{digit}/{row}.png").resize((CELL, CELL))
            sheet.paste(example, (20 + CELL * digit, 50 + (CELL + 4) * row))
    pen.line((495, 15, 495, 200), "silver", 2)
    write("... and it reads new ones, or says that it cannot", 530, 10)
    for place, result in enumerate(list(model.read_many(folder / "new"))[3:]):
        x = 530 + 86 * place
        sheet.paste(Image.open(result.file), (x, 55))
        write(result.text or result.status, x + 32, 135, 22, READ if result.text else REFUSED, "ma")
        write(f"{result.confidence:.0%} sure" if result.text else "", x + 32, 168, 15, "grey", "ma")
    return sheet


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_demo(Path(scratch))
        draw(Path(scratch)).save(sys.argv[1], optimize=True)
