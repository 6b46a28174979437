"""Juneja and Gill's experiments, what their first stage saves, and the speed of Fuzzy ARTMAP."""

from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import Run, print_table, timed
from benchmarks.papers import data
from benchmarks.papers.data import as_image
from glyphlearn.images.variations import flip_pixels, shifts, warp_affine
from glyphlearn.learners import ARTMatcher, FuzzyARTMAP

LETTERS = np.array(list(ascii_uppercase))
DRAWS = 100
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSansMono",
    "DejaVuSansMono-Bold",
    "DejaVuSerif",
    "DejaVuSerif-Bold",
)


def salted(images: NDArray, share: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """With this share of all pixels flipped."""
    return as_image(flip_pixels(images > 0, share, rng))


def diagonal() -> NDArray[np.uint8]:
    return as_image(np.arange(40)[:, None] // 2 == np.arange(20))


def ratios(run: Run) -> None:
    letters, rng = data.letters(), np.random.default_rng(0)
    plain, filtering = (ARTMatcher(median_filter=on).fit(letters, LETTERS) for on in (False, True))
    many, truth = letters.repeat(DRAWS, axis=0), LETTERS.repeat(DRAWS)

    def row(name: str, matcher: ARTMatcher, images: NDArray, published: object = "") -> list[object]:
        found, every = matcher.match(images), matcher.matching_ratios(images)
        own = every[np.arange(len(images)), np.arange(26).repeat(DRAWS)]
        shares = (
            own[:DRAWS],
            found.label == truth,
            (found.label == truth) & found.accepted,
            LETTERS[every.argmax(1)] == truth,
        )
        return [name, published, *(f"{100 * np.mean(one):.1f}" for one in shares)]

    rows = [row("Clean", plain, many, 99.2), row("Clean, filtered", filtering, many)]
    for share in 0.05, 0.1, 0.15, 0.2, 0.3:
        noisy, paper = salted(many, share, rng), (91.3, 96) if share == 0.1 else ("", "")
        rows += [
            row(f"{share:.0%} noise", plain, noisy, paper[0]),
            row(f"{share:.0%} noise, filtered", filtering, noisy, paper[1]),
        ]
    header = [
        "",
        "Published ratio of A",
        "Ratio of A",
        "Right (%)",
        "Right and accepted (%)",
        "Right by the ratio alone (%)",
    ]
    print_table("26 letters (tables 3 and 4, figures 8 and 9)", header, rows)

    strangers = {
        "A diagonal line": (diagonal(), 8.6),
        "A solid block": (np.full((40, 20), 255, np.uint8), ""),
    }
    rows = [
        [name, published, f"{100 * plain.matching_ratios([image]).max():.1f}"]
        + ["accepted" if one.match([image]).accepted[0] else "refused" for one in (plain, filtering)]
        for name, (image, published) in strangers.items()
    ]
    print_table(
        "Not letters (tables 5 and 6)",
        ["", "Published best ratio", "Best ratio", "Unfiltered", "Filtered"],
        rows,
    )


def first_stage(run: Run) -> None:
    drawn = np.concatenate([data.letters(f"{font}.ttf", size) for font in FONTS for size in (24, 27, 30, 33)])
    moves, rng = shifts(*(np.array(list(np.ndindex(3, 3))) - 1)), np.random.default_rng(0)
    chosen = np.arange(len(drawn)).repeat(len(moves))
    templates, labels = warp_affine(drawn, chosen, np.tile(moves, (len(drawn), 1, 1))), LETTERS[chosen % 26]
    noisy = salted(templates, 0.1, rng)
    matchers = {"Full scan": ARTMatcher(two_stage=False)}
    matchers |= {f"ART1, vigilance {one}": ARTMatcher(one) for one in (1, 0.8, 0.6, 0.4)}
    matchers |= {f"20 eigenvectors, vigilance {one}": ARTMatcher(one, n_components=20) for one in (0.9, 0.85)}

    def row(name: str) -> list[str]:
        matcher = matchers[name].fit(templates, labels)
        found, seconds = min((timed(matcher.match, noisy) for _ in range(3)), key=lambda pair: pair[1])
        right, each = 100 * np.mean(found.label == labels), 1e6 * seconds / len(noisy)
        return [
            name,
            matcher.n_categories_ if matcher.two_stage else "",
            f"{found.comparisons.mean():.0f}",
            f"{each:.1f}",
            f"{right:.1f}",
        ]

    header = ["", "Classes", "Comparisons an image", "Microseconds an image", "Right (%)"]
    print_table(
        f"The first stage, on {len(templates):,} templates with 10% noise", header, map(row, matchers)
    )


def artmap(run: Run) -> None:
    images, labels, test, truth = data.mnist(run)
    taught, tested = (one.reshape(len(one), -1) / 255 for one in (images[:2000], test[:1000]))
    networks = {"FuzzyARTMAP": (lambda: FuzzyARTMAP(0.75), taught, tested)}
    if run.peers:
        from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP as Peer

        networks["artlib, C++"] = (
            lambda: Peer(rho=0.75, alpha=0.001, beta=1.0),
            *(np.c_[one, 1 - one] for one in (taught, tested)),
        )

    def row(name: str) -> list[str]:
        make, inputs, unseen = networks[name]
        fits = [timed(make().fit, inputs, labels[:2000].astype(int)) for _ in range(3)]
        readings = [timed(network.predict, unseen) for network, _ in fits]
        times = (f"{np.median([seconds for _, seconds in runs]):.3f}" for runs in (fits, readings))
        return [name, *times, f"{100 * np.mean(readings[0][0] != truth[:1000]):.1f}"]

    print_table(
        "Fuzzy ARTMAP on 2,000 MNIST digits, vigilance 0.75",
        ["", "Fit (s)", "Predict 1,000 (s)", "Error (%)"],
        map(row, networks),
    )


TABLES = {"art": ratios, "art-stage": first_stage, "artmap": artmap}
