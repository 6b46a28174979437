"""Finding the lines of drawn pages."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.outlines import transformed
from glyphlearn.segmentation.segment import segment


def looks_like_page(grey):
    return not segment(grey).is_line


def find_lines(grey, **options):
    return [line.crop() for line in segment(grey, "page", **options).lines]


TEXT = "the quick brown fox jumps over a lazy dog, Hillary's 3.14 (jugs) of light equipment by night."
SEGMENTS = {"0": "abcdef", "1": "bc", "2": "abdeg", "4": "bcfg", "5": "acdfg", "7": "abc", "8": "abcdefg"}
STROKES = {"a": (0, 0, 1, 0), "b": (1, 0, 1, 1), "c": (1, 1, 1, 2), "d": (0, 2, 1, 2)}
STROKES |= {"e": (0, 1, 0, 2), "f": (0, 0, 0, 1), "g": (0, 1, 1, 1)}


class Page:
    """A sheet that remembers where its lines are, in the order they were written."""

    def __init__(self, width=900, height=700):
        self.image = Image.new("L", (width, height), 255)
        self.draw = ImageDraw.Draw(self.image)
        self.boxes = []
        self.random = np.random.default_rng(0)

    def line(self, x, y, text, size=22, fill=0):
        font = ImageFont.load_default(size)
        self.draw.text((x, y), text, fill, font)
        self.boxes.append(self.draw.textbbox((x, y), text, font))
        return self

    def prose(self, x, y, width, n_lines, size=22, pitch=1.4, fill=0):
        for row in range(n_lines):
            words = list(self.random.choice(TEXT.split(), 40))
            while ImageFont.load_default(size).getlength(" ".join(words)) > width:
                words.pop()
            self.line(x, y + int(row * size * pitch), " ".join(words), size, fill)
        return self

    def check(self, grey=None, turn=None, **options):
        """Each line is found in its turn, whole, and no larger than its margin explains."""
        places = segment(np.array(self.image) if grey is None else grey, "page", **options).lines
        lines = [place.crop() for place in places]
        assert len(lines) == len(self.boxes)
        for place, line, (left, top, right, bottom) in zip(places, lines, self.boxes, strict=True):
            ends = np.array([[[left, (top + bottom) / 2], [right, (top + bottom) / 2]]])
            ends = ends if turn is None else cv2.transform(ends, turn)
            (x0, y0), (x1, y1) = (
                transformed(ends[0, end], np.linalg.inv(place.pieces[end].to_source)) for end in (0, -1)
            )
            height, width = line.pixels.shape
            assert 0 < x0 < height
            assert 0 < width - x1 < height
            assert max(abs(y0 / height - 0.5), abs(y1 / height - 0.5)) < 0.25
            assert np.mean((line.pixels - cv2.medianBlur(line.pixels, 31).astype(float)) ** 3) < 0
        return lines


def grainy(grey, sigma=6):
    return np.clip(grey + np.random.default_rng(0).normal(0, sigma, grey.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("degrees", [0, 0.7, -4, 10])
def test_skew_is_undone(degrees):
    page = Page().line(440, 70, "7").prose(120, 120, 660, 12).line(120, 490, "end.")
    turn = cv2.getRotationMatrix2D((450, 350), degrees, 1)
    page.check(cv2.warpAffine(np.array(page.image), turn, (900, 700), borderValue=255), turn)


@pytest.mark.parametrize(("size", "pitch"), [(10, 1.2), (13, 1.1), (22, 0.9), (40, 0.85), (70, 1.2)])
def test_any_size_and_spacing(size, pitch):
    Page().prose(40, 40, 800, 7, size, pitch).check()


@pytest.mark.parametrize("right_to_left", [False, True])
def test_columns_are_read_in_turn(right_to_left):
    page = Page().line(150, 20, "A heading, in large type", 56)
    for x in (460, 40) if right_to_left else (40, 460):
        page.prose(x, 120 + x // 40, 390, 10)
    page.prose(40, 470, 820, 2).line(420, 640, "12").check(conventions=Conventions(right_to_left))


def test_three_columns():
    page = Page()
    for x in 20, 320, 620:
        page.prose(x, 40, 270, 20, 15)
    page.check()


def test_tables_and_spaced_letters_are_not_columns():
    page = Page().line(60, 20, "S   P   A   C   E   D          O   U   T")
    for row in range(8):
        page.line(60, 80 + 36 * row, f"Item {row}{' ' * 30}1{row}4.50{' ' * 30}-7{row}{' ' * 30}{row}")
    page.check()


def test_polarity_is_decided_for_each_block():
    page = Page().prose(40, 30, 800, 4)
    page.draw.rectangle((20, 190, 880, 300), 30)
    page.prose(40, 210, 800, 2, fill=240).prose(40, 340, 800, 5).check()
    page.check(~np.array(page.image))


def test_faint_print_in_uneven_light():
    page = Page().prose(40, 40, 800, 14, 26, fill=170)
    page.check(grainy(np.array(page.image) * np.linspace(0.45, 0.95, 900), 3))


def test_grain_that_is_clipped_at_the_white_of_the_paper():
    page = Page().prose(40, 40, 800, 8, 26, 2, fill=60)
    page.check(np.minimum(grainy(cv2.GaussianBlur(np.array(page.image), (0, 0), 1) * 0.9, 9), 230))


def test_faint_writing_on_a_sheet_with_dark_edges():
    page = Page().prose(150, 200, 500, 4, fill=185)
    for inset in 10, 22, 34, 46:
        page.draw.rectangle((inset, inset, 900 - inset, 700 - inset), outline=0, width=3)
    page.check()


def test_faint_writing_is_dark_whatever_shines_beside_the_sheet():
    page = Page().prose(150, 200, 500, 4, fill=170)
    grey = (np.array(page.image) * 0.6).astype(np.uint8)
    grey[:12] = grey[:, -12:] = 255
    page.check(grey)


def test_curved_lines():
    page = Page().prose(40, 40, 800, 14)
    xs, ys = np.meshgrid(np.arange(900, dtype=np.float32), np.arange(700, dtype=np.float32))
    bent = cv2.remap(np.array(page.image), xs, ys + 14 * np.sin(xs / 290), 1, None, cv2.BORDER_REPLICATE)
    assert len(find_lines(bent)) == 14


def test_dirt_rules_and_borders_are_left_out():
    page = Page().prose(120, 100, 660, 10)
    page.draw.rectangle((0, 0, 899, 699), outline=10, width=45)
    page.draw.line((110, 92, 790, 92), 0, 2)
    page.draw.line((108, 80, 108, 450), 0, 2)
    page.draw.ellipse((400, 520, 425, 542), 0)
    for x, y in page.random.integers((60, 450), (840, 640), (30, 2)):
        page.draw.ellipse((x, y, x + 2, y + 2), 0)
    for line in page.check():
        assert min(line.pixels[:3].min(), line.pixels[-3:].min(), line.pixels[:, :3].min()) > 200


def test_a_line_keeps_its_own_ink_and_no_other():
    texts = ["jumping quickly by, giving", "- mini union: 3.14, in vain ...", "Highlight the little hills-"]
    page = Page()
    for row, text in enumerate(texts):
        page.line(60, 40 + 33 * row, text, 30)
    for line, text in zip(page.check(), texts, strict=True):
        alone = np.array(Page().line(60, 40, text, 30).image)
        assert np.sum(~line.pixels) == pytest.approx(np.sum(~alone), rel=0.01)


def test_dot_matrix_print():
    small = Page(130, 50)
    small.draw.fontmode = "1"
    for row, text in enumerate(["LOT 4471 B", "BEST BEFORE", "12.08.2031"]):
        small.line(5, 3 + 14 * row, text, 11)
    grey = np.full((400, 1040), 255, np.uint8)
    for y, x in np.argwhere(np.array(small.image) == 0).tolist():
        cv2.circle(grey, (8 * x, 8 * y), 2, 0, -1)
    assert len(find_lines(grey)) == 3


def display(*rows):
    grey = np.full((30 + 90 * len(rows), 340), 200, np.uint8)
    for row, digits in enumerate(rows):
        for place, digit in enumerate(digits):
            for stroke in SEGMENTS[digit]:
                a, b = np.reshape(STROKES[stroke], (2, 2)) * 30 + (25 + 50 * place, 25 + 90 * row)
                cv2.line(grey, (a + (b - a) // 5).tolist(), (b - (b - a) // 5).tolist(), 30, 4)
    return grey


def test_seven_segment_print():
    assert len(find_lines(display("102547", "880412"))) == 2
    assert looks_like_page(display("102547", "880412"))
    assert not looks_like_page(display("102547"))


@pytest.mark.parametrize("sigma", [0, 3, 25, 200])
def test_nothing_is_found_in_noise(sigma):
    grey = grainy(np.full((500, 400), 180), sigma)
    assert find_lines(grey) == []
    assert not looks_like_page(grey)


@pytest.mark.parametrize(("n_lines", "share"), [(6, 0.05), (0, 0.05), (0, 0.3)])
def test_a_speckled_scan(n_lines, share):
    page = Page().prose(40, 40, 800, n_lines, 36)
    page.check(np.array(page.image) * (page.random.random((700, 900)) > share))


def test_telling_a_page_from_a_line():
    grey = np.array(Page().prose(40, 40, 800, 5).image)
    assert looks_like_page(grey)
    assert looks_like_page(grey[36:102])
    assert not looks_like_page(grey[70:100])
    assert not looks_like_page(grey[55:114])
    alone = np.array(Page().line(40, 60, "Only a few words").image)
    assert looks_like_page(alone)
    assert not looks_like_page(alone[10:130, :300])
    assert not looks_like_page(
        np.array(Page(300, 110).line(10, 5, "0412.7", 70).line(240, 80, "kWh", 16).image)
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 150), st.integers(1, 300), st.integers(0, 40))
def test_any_image_is_laid_out(height, width, n_boxes):
    grey = np.full((height, width), 255, np.uint8)
    for x, y, across, down in np.random.default_rng(n_boxes).integers(
        0, (width, height, 30, 30), (n_boxes, 4)
    ):
        grey[y : y + down, x : x + across] ^= 255
    before = grey.copy()
    looks_like_page(grey)
    assert all(line.pixels.size for line in find_lines(grey))
    assert np.array_equal(grey, before)


def test_columns_are_blocks_whose_lines_have_outlines_baselines_and_ids():
    page = Page().prose(40, 40, 360, 8).prose(490, 40, 360, 8)
    found = segment(np.array(page.image))
    assert found.is_page()
    assert [len(block.lines) for block in found.blocks] == [8, 8]
    assert len({line.id for line in found.lines}) == 16
    for number, (line, box) in enumerate(zip(found.lines, page.boxes, strict=True)):
        assert np.allclose([*line.outline.min(axis=0), *line.outline.max(axis=0)], box, atol=4)
        level = 40 + int(number % 8 * 22 * 1.4) + ImageFont.load_default(22).getmetrics()[0]
        assert np.allclose(line.baseline[:, 1], level, atol=5)


def justified(page, left, top, width, n_lines):
    """Add lines that fill the width, as a book's do."""
    font = ImageFont.load_default(22)
    for row in range(n_lines):
        words = list(page.random.choice(TEXT.replace(",", "").replace("night.", "night").split(), 40))
        while font.getlength(" ".join(words)) > width:
            words.pop()
        space, x = (width - font.getlength("".join(words))) / (len(words) - 1), left
        for word in words:
            page.draw.text((x, top + 30 * row), word, 0, font)
            x += font.getlength(word) + space
        _, high, _, low = page.draw.textbbox((left, top + 30 * row), " ".join(words), font)
        page.boxes.append((left, high, left + width, low))
    return page


def sizes_of_blocks(grey, **options):
    return [len(block.lines) for block in segment(np.array(grey), "page", **options).blocks]


@pytest.mark.parametrize("at_left", [False, True])
@pytest.mark.parametrize(("size", "drop"), [(22, 0), (18, 14)])
def test_notes_close_beside_the_text_are_blocks_after_it(at_left, size, drop):
    page = justified(Page(), 180, 40, 540, 16)
    for row, note in (2, "Praise of"), (3, "the poets"), (4, "in Rome"), (10, "Of wine"), (11, "and song"):
        x = 170 - ImageFont.load_default(size).getlength(note) if at_left else 730
        page.line(x, 40 + 30 * row + drop, note, size)
    page.check()
    assert sizes_of_blocks(page.image) == [16, 3, 2]


@pytest.mark.parametrize("at_left", [False, True])
def test_notes_beside_every_line_of_justified_text_are_no_table(at_left):
    page = justified(Page(), 180, 40, 540, 12)
    for row, note in enumerate(["Praise of", "the old poets", "in Rome", "and of wine"] * 3):
        x = 160 - ImageFont.load_default(18).getlength(note) if at_left else 740
        page.line(x, 43 + 30 * row, note, 18)
    page.check()
    assert sizes_of_blocks(page.image) == [12, 12]


def test_a_dropped_initial_of_right_to_left_text_is_at_the_right_end_of_its_line():
    page = Page().line(36, 22, "H", 78).prose(106, 40, 600, 2).prose(40, 102, 666, 3)
    grey = np.array(page.image)
    (one, *_), (other, *rest) = (
        segment(np.ascontiguousarray(grey[:, ::step]), conventions=Conventions(step < 0)).lines
        for step in (1, -1)
    )
    assert len(rest) == 4
    assert len(one.pieces) == len(other.pieces) == 2
    assert np.allclose(np.sort(900 - other.outline[:, 0]), np.sort(one.outline[:, 0]), atol=1)
    assert cv2.contourArea(other.outline.astype(np.float32)) == cv2.contourArea(
        one.outline.astype(np.float32)
    )
    initials = one.crop().pixels[:, :24], other.crop().pixels[:, :-25:-1]
    assert np.sum(~initials[1]) == pytest.approx(np.sum(~initials[0]), rel=0.15)
    assert np.sum(initials[1] < 128) > 30


@pytest.mark.parametrize("right_to_left", [False, True])
def test_a_ruled_table_whose_cells_wrap_is_read_row_by_row(right_to_left):
    page, y = Page().prose(40, 20, 800, 2), 150
    page.line(40, 110, f"Item{' ' * 26}Use{' ' * 92}Price")
    for row, n_lines in enumerate([2, 3, 2, 4]):
        page.draw.line((30, y, 870, y), 0, 2)
        page.line(40, y + 10, f"Item {row}").prose(210, y + 10, 460, n_lines).line(730, y + 10, f"{row}4.50")
        y += 31 * n_lines + 20
    for level in 100, y:
        page.draw.line((30, level, 870, level), 0, 2)
    page.prose(40, y + 20, 800, 2)
    if not right_to_left:
        page.check()
    grey, conventions = np.array(page.image)[:, :: -1 if right_to_left else 1], Conventions(right_to_left)
    assert sizes_of_blocks(grey, conventions=conventions) == [2, 1, 1, 2, 1, 1, 3, 1, 1, 2, 1, 1, 4, 1, 2]
    first = segment(grey, conventions=conventions).blocks[2].lines[0]
    assert first.outline[:, 0].mean() == pytest.approx(830 if right_to_left else 70, abs=10)


def test_a_head_and_a_foot_are_blocks():
    page = Page().line(300, 20, "THE RUNNING HEAD").prose(40, 90, 800, 8).line(430, 400, "128")
    assert sizes_of_blocks(page.image) == [1, 8, 1]


def test_detached_initials_stay_with_their_verses_and_a_long_verse_does_not_join_the_columns():
    page = Page()
    for left in 40, 450:
        for row in range(18):
            page.draw.text((left, 40 + 34 * row), "ABDEHKMNR"[row % 9], 0, ImageFont.load_default(22))
            page.prose(left + 32, 40 + 34 * row, 372 if row in (6, 7) else 330, 1)
            page.boxes[-1] = (left, *page.boxes[-1][1:])
    page.check()
    assert sizes_of_blocks(page.image) == [18, 18]


def test_lists_invoices_and_repeated_lines_stay_whole():
    items, invoice, litany = Page(), Page(), Page()
    for row in range(14):
        items.prose(80, 40 + 32 * row, 700, 1)
        invoice.prose(40, 40 + 32 * row, 500, 1)
        litany.line(40, 40 + 32 * row, "from all evil and mischief and from sin, deliver us and keep us safe")
        if row % 3 == 0:
            items.draw.text((44, 40 + 32 * row), f"{row // 3 + 1}.", 0, ImageFont.load_default(22))
        if row % 2 == 0:
            invoice.draw.text(
                (850, 40 + 32 * row), f"{7**row % 9000}.50", 0, ImageFont.load_default(22), "ra"
            )
    assert [sizes_of_blocks(page.image) for page in (items, invoice, litany)] == [[14]] * 3


@pytest.mark.parametrize("right_to_left", [False, True])
def test_the_tables_of_facing_pages_are_apart(right_to_left):
    page = Page(1100, 700)
    for left in (600, 60) if right_to_left else (60, 600):
        for row in range(10):
            page.line(left, 120 + 40 * row, f"Item {row}{' ' * 20}1{row}4.50{' ' * 20}-7{row}")
    assert sizes_of_blocks(page.image) == [10]
    shadow = 0.9 - 0.25 * np.exp(-abs(np.arange(1100) - 540) / 12)
    page.check(grainy(np.array(page.image) * shadow, 2), conventions=Conventions(right_to_left))


def test_text_runs_on_across_the_crease_of_a_folded_sheet():
    page = Page(1100, 700).prose(60, 120, 980, 12)
    page.check(grainy(np.array(page.image) * (0.9 - 0.25 * np.exp(-abs(np.arange(1100) - 540) / 12)), 2))


def test_a_picture_and_show_through_lengthen_no_line():
    page = Page().prose(40, 40, 400, 14)
    hatching = cv2.GaussianBlur(page.random.random((220, 300)), (0, 0), 2) < 0.505
    page.image.paste(Image.fromarray(np.uint8(255) * ~hatching), (470, 60))
    page.draw.rectangle((470, 60, 770, 280), outline=0, width=3)
    back = np.array(Page().prose(40, 40, 800, 14).image)[:, ::-1]
    page.check(
        np.minimum(page.image, 255 - 0.75 * cv2.GaussianBlur(255 - back, (0, 0), 1.3)).astype(np.uint8)
    )


def test_a_headline_that_letters_hang_from_is_no_rule():
    page = Page()
    for row in range(5):
        page.line(40, 40 + 50 * row, "n" + "un" * 14 + "mn", 30)
        left, top, right, _ = page.boxes[-1]
        page.draw.rectangle((left, top - 1, right, top + 1), 0)
    ink = sum(np.sum(line.pixels < 128) for line in page.check())
    assert ink == pytest.approx(np.sum(np.array(page.image) < 128), rel=0.02)


@pytest.mark.parametrize("vertical", [False, True])
def test_ideographs_of_several_strokes_run_across_or_down_from_the_right(vertical):
    grey, random = np.full((700, 700), 255, np.uint8), np.random.default_rng(0)
    for line in range(8):
        for place in range(14):
            corner = (600 - 64 * line, 60 + 42 * place) if vertical else (60 + 42 * place, 60 + 64 * line)
            for cell in (0, 0), (19, 0), (0, 19), (19, 19):
                points = corner + np.array(cell) + [(0, 0), *random.integers(0, 15, (2, 2)), (14, 14)]
                cv2.polylines(grey, [points.astype(np.int32)], False, 0, 2)
    conventions = Conventions.of(["\u4e00\u4e8c\u4e09"])
    first = grey[50:650, 590:644] if vertical else grey[50:104, 50:650]
    (alone,) = segment(first, conventions=conventions).lines
    assert np.array_equal(alone.crop().pixels, np.rot90(first, vertical))
    found = segment(grey, conventions=conventions)
    assert (found.turn, len(found.lines)) == (vertical, 8)
    for number, line in enumerate(found.lines):
        box = (
            (600 - 64 * number, 60, 634 - 64 * number, 640)
            if vertical
            else (60, 60 + 64 * number, 640, 94 + 64 * number)
        )
        assert np.allclose([*line.outline.min(axis=0), *line.outline.max(axis=0)], box, atol=4)
