import os
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from drawn import digits
from numpy.testing import assert_array_equal
from PIL import Image, TiffImagePlugin

from glyphlearn.errors import ImageError
from glyphlearn.images import load
from glyphlearn.images.folders import image_files
from glyphlearn.images.load import load_pages, page_sizes
from glyphlearn.images.pixels import as_bytes

GLYPH = np.full((40, 24), 255, np.uint8)  # An F: no turn or flip leaves it the same.
GLYPH[8:32, 6:10] = GLYPH[8:12, 6:20] = GLYPH[18:22, 6:16] = 0
RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)
NOISE = np.random.default_rng(0).integers(0, 256, (90, 70, 3), np.uint8)
ORIENTATION = 0x0112


def pixels(image, max_side=None):
    (picture,) = load_pages(image, max_side)
    assert picture.pixels.dtype == np.uint8
    assert picture.pixels.flags.c_contiguous
    assert picture.pixels.flags.writeable
    return picture.pixels


@pytest.fixture
def save(tmp_path):
    def save(image, name="a.png", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        if name.endswith(".heic"):  # Registering the plugin would hide whether loading needs that.
            if exif := options.get("exif"):
                options["exif"] = exif.tobytes()
            pillow_heif.from_pillow(image).save(tmp_path / name, **options)
        else:
            image.save(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("ending", "mode"),
    [("png", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    + [("tif", mode) for mode in ("1", "CMYK", "F", "I")]
    + [("BMP", "RGB"), ("pgm", "L"), ("pbm", "1"), ("gif", "P"), ("webp", "RGB")]
    + [("jp2", "L"), ("jp2", "RGBA"), ("j2k", "RGB")],
)
def test_every_format_gives_the_clean_pixels(save, ending, mode):
    assert_array_equal(
        pixels(save(Image.fromarray(GLYPH).convert(mode), f"字.{ending}", lossless=True)), GLYPH
    )


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(save, mode):
    found = pixels(save(Image.fromarray(GLYPH).convert(mode), "a.jpg", quality=98))
    assert np.abs(found.astype(int) - GLYPH).max() < 12


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
@pytest.mark.parametrize("brightest", [1, 15, 255])
def test_sixteen_bits_give_back_the_bytes(save, ending, brightest):
    ramp = np.minimum(RAMP, brightest)
    assert_array_equal(pixels(save(ramp.astype(np.uint16) * 257, f"a.{ending}")), ramp)


@pytest.mark.parametrize("white", [1023, 4095])
def test_sensor_depths_keep_their_contrast(save, white):
    assert_array_equal(pixels(save(np.rint(RAMP / 255 * white).astype(np.uint16))), RAMP)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([False, True], [0, 255]),
        ([0, 1], [0, 255]),
        ([3, 200], [3, 200]),
        ([3.2, 199.7], [3, 200]),
        ([0.2, 0.6], [51, 153]),
        ([0, 1.02], [0, 255]),
        ([-1.0, -0.6, 1.0], [0, 51, 255]),
        (np.int8([-128, 127]), [0, 255]),
        ([-1.7e308, 1.7e308], [0, 255]),
        ([-5, -5], [0, 0]),
        ([], []),
    ],
)
def test_as_bytes(values, expected):
    assert as_bytes(np.array(values)).tolist() == expected


@pytest.mark.parametrize(("black", "white"), [(7000, 7255), (300, 310), (65000, 65535), (0.4, 0.41)])
def test_faint_detail_in_deep_pixels_is_kept(save, black, white):
    values = np.where(GLYPH, white, black).astype(np.uint16 if white > 1 else np.float32)
    found = pixels(save(values, "a.tif"))
    assert_array_equal(found == found.max(), GLYPH > 0)
    assert np.ptp(found) >= (10 if white == 310 else 63)


def test_a_faint_sixteen_bit_glyph_is_read_and_faint_noise_is_blank(save, model):
    (image,), (label,) = digits(1, only="3")
    assert model.read(save(image.astype(np.uint16) + 7000)).text == label
    noise = np.random.default_rng(0).normal(7000, 30, (40, 40))
    assert model.read(save(noise.astype(np.uint16))).status == "blank"


def test_faint_bytes_stay_as_they_are_in_any_type():
    faint = GLYPH // 255 + 200
    for values in faint.astype(int), faint / 255, faint.astype(np.float32), faint.astype(np.uint16) * 257:
        assert_array_equal(as_bytes(values), faint)


def test_bytes_are_not_copied():
    assert as_bytes(NOISE) is NOISE


@pytest.mark.parametrize(
    "bad",
    [
        np.full((2, 2), np.nan),
        np.full((2, 2), np.inf),
        np.full((2, 2), "a"),
        np.zeros((2, 2), complex),
        *(np.zeros(shape) for shape in [(), (4,), (0, 4), (3, 8, 8), (2, 8, 8, 3)]),
        None,
    ],
)
def test_what_is_no_image_is_refused(bad):
    with pytest.raises(ImageError, match=r"^image: "):
        pixels(bad)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("alpha", [[], [np.full_like(GLYPH, 255)]])
def test_array_channels(channels, alpha):
    assert_array_equal(pixels(np.dstack([GLYPH] * channels + alpha) / 255), GLYPH)


@pytest.mark.parametrize(("ink", "expected"), [(0, 255 - RAMP), (255, RAMP)])
def test_ink_held_only_in_alpha(save, ink, expected):
    assert_array_equal(pixels(save(np.dstack([np.full_like(RAMP, ink), RAMP]))), expected)


@pytest.mark.parametrize(("ink", "expected"), [(0, GLYPH), (255, 255 - GLYPH)])
def test_hidden_colour_is_irrelevant(ink, expected):
    colour = np.where(GLYPH[..., None] == 0, ink, NOISE[:40, :24])
    assert_array_equal(pixels(np.dstack([colour, 255 - GLYPH])), expected)


@pytest.mark.parametrize(("mode", "name"), [("P", "a.gif"), ("P", "a.png"), ("L", "a.png"), ("RGB", "a.png")])
def test_one_transparent_colour(save, mode, name):
    image = Image.fromarray(GLYPH // 255 * 9).convert(mode)
    assert_array_equal(pixels(save(image, name, transparency=image.getpixel((0, 0)))), GLYPH)


def test_one_transparent_colour_in_sixteen_bits(save):
    assert_array_equal(pixels(save(GLYPH.astype(np.uint16) * 2, transparency=510)), GLYPH)


@pytest.mark.parametrize("sheet", [GLYPH, 255 - GLYPH])
def test_a_sheet_with_transparent_corners_is_continued(sheet):
    alpha = np.full_like(sheet, 255)
    alpha[:4, :4] = 0
    assert_array_equal(pixels(np.dstack([sheet, alpha])), sheet)


def test_all_transparent_is_white():
    assert (pixels(np.dstack([GLYPH, 0 * GLYPH])) == 255).all()


STORED = {
    1: GLYPH,
    2: GLYPH[:, ::-1],
    3: GLYPH[::-1, ::-1],
    4: GLYPH[::-1],
    5: GLYPH.T,
    6: np.rot90(GLYPH),
    7: GLYPH[::-1, ::-1].T,
    8: np.rot90(GLYPH, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.webp", "a.heic", "a.avif"])
def test_exif_orientation(save, name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    path = save(STORED[orientation], name, exif=exif, **({} if name == "a.tif" else {"quality": 98}))
    assert_array_equal(pixels(path) > 128, GLYPH > 128)
    assert next(load_pages(path, 5)).size == (24, 40)


@pytest.mark.parametrize("exif", [b"Exif\0\0junk", b"Exif\0\0II*\0\x08\0\0\0\x09\0\x12\x01"])
@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_broken_exif_is_ignored(save, name, exif):
    assert_array_equal(pixels(save(GLYPH, name, exif=exif)) > 128, GLYPH > 128)


@pytest.mark.parametrize("array", [NOISE, NOISE[..., 0]])
def test_file_image_and_array_reduce_alike(save, array):
    image = Image.fromarray(array)
    expected = pixels(array, 32)
    assert expected.shape[:2] == (32, 25)
    assert_array_equal(pixels(save(array), 32), expected)
    assert_array_equal(pixels(image, 32), expected)
    assert_array_equal(image, array)


def test_reduction_averages_and_never_enlarges():
    assert pixels(np.uint8([[0, 100, 20, 40]]), 2).tolist() == [[50, 30]]
    assert_array_equal(pixels(GLYPH, 100), GLYPH)


def test_a_large_jpeg_is_reduced_but_not_in_the_callers_hands(save):
    path = save(GLYPH.repeat(20, 0).repeat(20, 1), "a.jpg")
    (picture,) = load_pages(path, 40)
    assert picture.size == (480, 800)
    assert_array_equal(picture.pixels > 128, GLYPH > 128)
    with Image.open(path) as image:
        pixels(image, 40)
        assert image.size == (480, 800)


def test_a_heic_gives_its_primary_image_and_no_thumbnail(tmp_path):
    large = GLYPH.repeat(8, 0).repeat(8, 1)
    heif = pillow_heif.from_pillow(Image.fromarray(255 - large))
    heif.add_from_pillow(Image.fromarray(large)).info["thumbnails"] = [96]
    heif.save(tmp_path / "a.heic", primary_index=1)
    assert_array_equal(pixels(tmp_path / "a.heic") > 128, large > 128)
    assert next(load_pages(tmp_path / "a.heic", 40)).size == (192, 320)


@pytest.mark.parametrize(("mode", "channels"), [("I;16", 1), ("RGB;16", 3)])
def test_a_heic_of_ten_bits_keeps_its_tones(tmp_path, mode, channels):
    ramp = RAMP.repeat(4, 0).repeat(4, 1)
    deep = np.dstack([ramp.astype(np.uint16) * 257] * channels)
    pillow_heif.from_bytes(mode, (64, 64), deep.tobytes()).save(tmp_path / "a.heic", quality=-1)
    assert pillow_heif.open_heif(tmp_path / "a.heic").info["bit_depth"] == 10
    assert np.abs(np.atleast_3d(pixels(tmp_path / "a.heic")) - ramp[..., None].astype(int)).max() <= 2


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize(
    ("dpi", "shape"),
    [((204, 98), (83, 24)), ((100, 200), (40, 48)), ((204, 196), (40, 24)), ((300, 1), (40, 24))],
)
def test_pixels_are_made_square_for_reading_only(save, name, dpi, shape):
    path = save(GLYPH, name, dpi=dpi)
    (picture,) = load_pages(path, 1000)
    assert (picture.pixels.shape, picture.size) == (shape, (24, 40))
    assert pixels(path).shape == (40, 24)
    assert page_sizes(path) == [shape[::-1]]
    with Image.open(path) as image:
        assert pixels(image, 1000).shape == shape
        assert pixels(image.resize((30, 30)), 1000).shape == (30, 30)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_a_turned_image_has_its_resolution_turned(save, name):
    exif = Image.Exif()
    exif.update({ORIENTATION: 6, 282: 200, 283: 100})
    assert pixels(save(STORED[6], name, exif=exif), 1000).shape == (40, 48)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pdf", "a.heic", "a.avif", "a.jp2"])
def test_a_files_content_loads_as_the_file_does(save, name):
    path = save(GLYPH, name, compression="tiff_lzw")
    assert_array_equal(pixels(path.read_bytes()), pixels(path))
    assert page_sizes(path.read_bytes()) == [(24, 40)]


def test_tiff_pages_without_thumbnails(tmp_path, monkeypatch):
    path = tmp_path / "a.tif"
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as file:
        for array, subfile_type in [(RAMP, 1), (GLYPH, 2), (RAMP, 1), (NOISE, 2)]:
            Image.fromarray(array).save(file, "TIFF", tiffinfo={254: subfile_type})
            file.newFrame()
    for picture, expected in zip(list(load_pages(path)), [GLYPH, NOISE], strict=True):
        assert_array_equal(picture.pixels, expected)
    monkeypatch.setattr(load, "MAX_PAGES", 2)
    pages = load_pages(path)
    next(pages)
    with pytest.raises(ImageError, match="more than 2 pages"):
        next(pages)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.mpo"])
def test_only_the_first_frame_of_other_formats(save, name):
    path = save(GLYPH, name, save_all=True, append_images=[Image.fromarray(255 - GLYPH)])
    assert_array_equal(pixels(path) > 128, GLYPH > 128)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", None, "no such file"),
        ("a.png", b"", "the file is empty"),
        ("a.png", b"words", "not a PNG"),
        ("a.png", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a PNG"),
        ("a.HEIC", b"\0\0\0\x18ftypheic", "not a PNG"),
        ("a.CR3", b"\0\0\0\x18ftypcrx ", "CR3 images cannot be read"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ImageError) as raised:
        pixels(tmp_path / name)
    assert raised.value.path == str(tmp_path / name)
    assert raised.value.cause.startswith(cause)


def test_a_file_that_cannot_be_opened_is_not_called_damaged(tmp_path):
    (loop := tmp_path / "a.png").symlink_to(loop)
    with pytest.raises(ImageError, match="symbolic links") as raised:
        pixels(loop)
    assert "damaged" not in raised.value.cause


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "bmp", "ppm", "webp", "gif", "heic", "avif", "jp2"])
def test_a_truncated_file_is_refused(save, ending):
    path = save(NOISE, f"a.{ending}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ImageError, match="damaged"):
        pixels(path)


@pytest.mark.parametrize(
    ("side", "cause"), [(12_000, "cut short"), (12_500, "too large"), (10**5, "too large")]
)
def test_the_pixel_limit_is_checked_on_the_header(save, side, cause):
    path = save(GLYPH)
    data = bytearray(path.read_bytes()[:50])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(ImageError, match=cause):
        pixels(path)


def test_threads_pass_pillows_limit_without_warnings(save, monkeypatch):
    paths = [save(GLYPH), save(GLYPH, "a.tif"), save(GLYPH, "b.tif", compression="tiff_lzw")]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GLYPH.size - 1)
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(found, GLYPH) for found in pool.map(pixels, paths * 30))
    assert warnings.filters == filters


def test_image_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = ["a.PNG", "b/c/d.jpeg", "b/e.heic", "c.tif"]
    strays = ["._a.png", ".git/a.png", "Thumbs.db", "__MACOSX/a.png", "b/@eaDir/a.png", "a.txt"]
    for name in strays + wanted[::-1]:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    assert [file.replace(os.sep, "/") for file in image_files("./in/")] == [f"./in/{n}" for n in wanted]
    assert list(image_files("./missing.txt")) == ["./missing.txt"]


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.png").touch()
    for link, target in {"a/up": "..", "b": "a", "self.png": "self.png"}.items():
        (tmp_path / link).symlink_to(target)
    assert list(image_files(tmp_path)) == [str(tmp_path / n) for n in ("a/1.png", "b/1.png", "self.png")]


def test_a_forbidden_folder_is_named(tmp_path, monkeypatch):
    def deny(*_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", deny)
        patch.setattr(Path, "open", deny)
        (path,) = image_files(tmp_path)
        with pytest.raises(ImageError) as raised:
            pixels(path)
    assert str(raised.value) == f"{tmp_path}: permission denied"


@pytest.mark.parametrize("blue", [0, 1])
def test_a_palette_gives_its_exact_tones(tmp_path, blue):
    tones = np.arange(256, dtype=np.uint8)[::-1].reshape(16, 16)
    colours = np.dstack([tones, tones, tones ^ blue])
    image = Image.fromarray(255 - tones)
    image.putpalette(colours.tobytes())
    image.save(tmp_path / "a.png")
    assert np.array_equal(pixels(tmp_path / "a.png"), colours if blue else tones)
