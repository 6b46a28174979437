"""The parts of a report in HTML: one file, with no script, that asks for nothing from elsewhere."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from rapidfuzz.distance import Levenshtein

from glyphlearn.export.shown import printable
from glyphlearn.text import percent

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
WIDTH, HEIGHT = 380, 200  # of the chart's plot


class Html(str):
    """Markup. Any other string that goes into an element is text."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An underscore in an attribute's name is a hyphen or, at the end, nothing."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_text(value)}"' for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Html) else _text(child) for child in children)
    return Html(f"<{name}{written}>" + ("" if name in ("img", "meta") else f"{inside}</{name}>"))


def page(title: str, parts: Iterable[Html]) -> str:
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("report.css").read_text("utf-8"))),
    )
    body = tag("body", tag("h1", title), *parts)
    return f"<!doctype html>\n{tag('html', tag('head', *head), body, lang='en')}\n"


def picture(png: bytes, name: str) -> Html:
    return tag("img", src=f"data:image/png;base64,{base64.b64encode(png).decode()}", alt=name, title=name)


def figures(values: dict[str, str]) -> Html:
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", value)) for name, value in values.items()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], marked: int | None = None) -> Html:
    body = (
        tag("tr", *(tag("td", cell) for cell in row), class_="marked" * (number == marked))
        for number, row in enumerate(rows)
    )
    return tag("table", tag("tr", *(tag("th", name) for name in header)), *body)


def differences(text: str, guess: str) -> Html:
    """The text above the guess, with what differs marked in each."""
    above, below = [], []
    for kind, a, b, c, d in Levenshtein.opcodes(text, guess).as_list():
        above.append(text[a:b] if kind == "equal" else tag("del", text[a:b]))
        below.append(guess[c:d] if kind == "equal" else tag("ins", guess[c:d]))
    return tag(
        "div",
        *(tag("small", "typed"), tag("p", *above, dir="auto")),
        *(tag("small", "read"), tag("p", *below, dir="auto")),
        class_="differences",
    )


def trade_off_chart(curve: Sequence[tuple[float, float]], now: tuple[float, float] | None) -> Html:
    """Each point is the share refused, and the share wrong among the rest."""
    worst = max([0.01, *(wrong for _, wrong in curve)])

    def place(refused: float, wrong: float) -> tuple[float, float]:
        return round(WIDTH * refused, 1), round(HEIGHT * (1 - wrong / worst), 1)

    parts = []
    for share in 0, 0.25, 0.5, 0.75, 1:
        x, y = place(share, share * worst)
        parts += [
            tag("line", x1=0, x2=WIDTH, y1=y, y2=y),
            tag("text", percent(share * worst), x=-8, y=y + 4, text_anchor="end"),
            tag("text", f"{share:.0%}", x=x, y=HEIGHT + 18, text_anchor="middle"),
        ]
    parts += [
        tag("text", "Wrong among read", x=-50, y=-16),
        tag("text", "Refused", x=WIDTH / 2, y=HEIGHT + 36, text_anchor="middle"),
        tag("polyline", points=" ".join("{},{}".format(*place(*point)) for point in curve)),
    ]
    if now:
        x, y = place(*now)
        parts.append(tag("circle", cx=x, cy=y, r=5))
    return tag("svg", *parts, viewBox=f"-56 -32 {WIDTH + 80} {HEIGHT + 76}", role="img")


def _text(value: object) -> str:
    return escape(printable(str(value)))
