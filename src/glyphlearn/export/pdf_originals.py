"""Add text layers to the pages of existing PDFs, and change nothing else in them."""

import logging
import zlib
from contextlib import ExitStack
from typing import BinaryIO

import pikepdf

from glyphlearn.errors import ImageError, naming
from glyphlearn.export.pdf_file import FONT, VERSION, Part

APPEND_ONLY = 2  # The bit of SigFlags by which a PDF says that it is signed.

logger = logging.getLogger("glyphlearn")


def page_count(file: BinaryIO) -> int:
    """Return the number of a PDF's pages that can be edited."""
    try:
        with pikepdf.open(file) as document:
            return len(document.pages)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        return 0


def write_parts(parts: list[Part], new_pages: BinaryIO, out: BinaryIO) -> None:
    """Join the parts in one PDF. `new_pages` is a finished `PdfFile`, which also has the font.

    If the first part is a whole PDF, the rest is added to it, so it keeps its metadata and permissions.
    """
    with ExitStack() as stack:
        new = stack.enter_context(pikepdf.open(new_pages))
        document, versions = stack.enter_context(pikepdf.new()), [VERSION] if len(parts) > 1 else []
        for file, layers in parts:
            with ExitStack() as opened:
                source = opened.enter_context(_open(file)) if file else new
                versions.append(source.pdf_version)
                if file and not document.pages and len(layers) == len(source.pages):
                    document = source
                    stack.push(opened.pop_all())
                else:
                    document.add_pages_from(source, list(layers))
        font = document.copy_foreign(new.get_object(FONT, 0))
        for page, layer in zip(
            document.pages, (each for part in parts for each in part.layers.values()), strict=True
        ):
            if layer:
                _add_layer(document, page, layer, font)
        document.save(
            out,
            min_version=max(versions),
            fix_metadata_version=False,
            # Or streams in older codings would be compressed anew. It cannot be set with encryption.
            stream_decode_level=None if document.is_encrypted else pikepdf.StreamDecodeLevel.none,
            encryption=document.is_encrypted,
            deterministic_id=not document.is_encrypted,
        )


def _open(file: str) -> pikepdf.Pdf:
    with naming(file, ImageError):
        document = pikepdf.open(file)
    form = document.Root.get("/AcroForm")
    if isinstance(form, pikepdf.Dictionary) and int(form.get("/SigFlags", 0)) & APPEND_ONLY:
        logger.warning("%s: its digital signature does not hold for the searchable copy", file)
    return document


def _add_layer(document: pikepdf.Pdf, page: pikepdf.Page, layer: bytes, font: pikepdf.Object) -> None:
    """Draw the layer first, where no transformation or clipping that the page leaves open can reach it."""
    names = pikepdf.Name
    form = document.make_stream(
        layer,
        Type=names.XObject,
        Subtype=names.Form,
        Filter=names.FlateDecode,
        BBox=page.mediabox,
        Resources=pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font)),
    )
    name = page.add_resource(form, names.XObject, names(f"/Text{zlib.crc32(layer):08X}"))
    page.contents_add(name.unparse() + b" Do\n", prepend=True)
