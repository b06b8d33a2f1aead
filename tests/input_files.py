"""Builders of the input files that the loading tests decode."""

import io

import pikepdf
from PIL import Image

from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options


def encode_image(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def load_page(source, **options):
    [page] = load_pages(source, Options(**options))
    return page


def save_pdf(pdf, **options):
    pdf.save(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def create_pdf(content, size, **page_entries):
    """Return a one-page PDF of `size` units, whose `content` stream may use the font /F."""
    pdf = pikepdf.new()
    page = pdf.add_blank_page(page_size=size)
    helvetica = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    page.Resources = pikepdf.Dictionary(Font={"/F": helvetica}, XObject={})
    page.Contents = pdf.make_stream(content.encode())
    for key, value in page_entries.items():
        page.obj[f"/{key}"] = value
    return pdf


def create_image_xobject(pdf, image, **entries):
    """Return an XObject for `image`, of mode L or 1."""
    if image.mode == "L":
        entries["ColorSpace"] = pikepdf.Name.DeviceGray
    return pdf.make_stream(
        image.tobytes(),
        Subtype=pikepdf.Name.Image,
        Width=image.width,
        Height=image.height,
        BitsPerComponent=8 if image.mode == "L" else 1,
        **entries,
    )


def create_scanned_pdf(content, image_size, **page_entries):
    """Return a 144 x 72 point PDF whose `content` may draw /Scan, a white image of `image_size`."""
    pdf = create_pdf(content, (144, 72), **page_entries)
    pdf.pages[0].Resources.XObject.Scan = create_image_xobject(pdf, Image.new("L", image_size, 255))
    return pdf
