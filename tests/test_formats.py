"""Output formats: validity, escaping, PDF text layers and embedded images."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pikepdf
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from rendering import (
    ELEVEN,
    ENGLISH,
    HINDI,
    ROOT,
    URDU,
    compute_error_rate,
    draw_line,
    extract_with_pdfium,
    extract_with_pdftotext,
    render_page,
)

from ocr_plugins import Block, Box, Document, InputError, Line, Page, Word, pytesseract, read
from ocr_plugins.formats import WRITERS, from_json, render
from ocr_plugins.formats.json import FORMAT_VERSION

texts = st.text(st.sampled_from("<>&\"'\\()ab1कಕب"), min_size=1, max_size=6)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(1, 200)] * 4)
words = st.builds(
    Word,
    texts,
    boxes,
    st.floats(0, 100),
    st.sampled_from(["Latn", "Arab"]),
    st.sampled_from(["eng", "my_pack"]),
)
lines = st.builds(
    lambda words, angle: Line(
        " ".join(word.text for word in words),
        Box.union(word.box for word in words),
        angle,
        tuple(words),
    ),
    st.lists(words, min_size=1, max_size=3),
    st.floats(-180, 180),
)
blocks = st.builds(Block, boxes, st.lists(lines, min_size=1, max_size=2).map(tuple))
documents = st.lists(st.lists(blocks, max_size=2), min_size=1, max_size=2).map(
    lambda pages: Document(
        tuple(
            Page(n, 400, 400, (300.0, 300.0), 0.0, tuple(blocks))
            for n, blocks in enumerate(pages, 1)
        )
    )
)


@given(documents, st.text(st.sampled_from("<>&\"';\x01\udcff a")))
def test_every_format_parses_and_escapes_text(document, name):
    outputs = {format: render(document, format, name) for format in WRITERS}
    expected = [word.text for word in document.words]
    assert outputs["txt"].decode() == document.text
    assert from_json(outputs["json"]) == document
    assert json.loads(outputs["json"])["file"] == name
    table = csv.DictReader(
        io.StringIO(outputs["tsv"].decode()), delimiter="\t", quoting=csv.QUOTE_NONE
    )
    assert [row["text"] for row in table if row["level"] == "5"] == expected
    hocr, alto = (ElementTree.fromstring(outputs[format]) for format in ("hocr", "alto"))
    assert [span.text for span in hocr.iterfind(".//*[@class='ocrx_word']")] == expected
    assert [string.get("CONTENT") for string in alto.iterfind(".//{*}String")] == expected
    with pikepdf.open(io.BytesIO(outputs["pdf"]), attempt_recovery=False) as pdf:
        assert (len(pdf.pages), pdf.check_pdf_syntax()) == (len(document.pages), [])


def test_words_include_their_language(mixed):
    document = read(mixed)
    word = json.loads(render(document, "json"))["pages"][0]["blocks"][-1]["lines"][-1]["words"][0]
    assert word.keys() == {"text", "box", "confidence", "script", "lang", "source"}
    assert (word["script"], word["lang"]) == ("Deva", "hin")
    assert b'lang="hin"' in render(document, "hocr")
    assert b'LANG="hi"' in render(document, "alto")


def test_json_version_1_loads_and_future_version_is_rejected():
    stored = (ROOT / "tests/results-1.json").read_text()
    assert from_json(stored).words[0] == Word("Central", Box(10, 20, 110, 50), 96.5, "Latn", "eng")
    with pytest.raises(InputError, match="later release"):
        from_json(stored.replace('"format_version": 1', f'"format_version": {FORMAT_VERSION + 1}'))


@pytest.mark.parametrize("extract", [extract_with_pdftotext, extract_with_pdfium])
@pytest.mark.parametrize("angle", [0, 4, 90])
def test_pdf_text_layer_has_every_word_in_eleven_scripts(extract, angle):
    page = render_page(*(line for _, line in ELEVEN.values())).rotate(
        angle, Image.Resampling.BICUBIC, True, fillcolor="white"
    )
    document = read(page)
    extracted = unicodedata.normalize("NFC", extract(render(document, "pdf"))).split()
    assert compute_error_rate(document.text, *(line for _, line in ELEVEN.values())) < 0.05
    assert not Counter(word.text for word in document.words) - Counter(extracted)


@pytest.mark.parametrize("extract", [extract_with_pdftotext, extract_with_pdfium])
def test_pdf_text_layer_keeps_urdu_word_order(extract):
    document = read(render_page(URDU, URDU))
    assert compute_error_rate(document.text, URDU, URDU) < 0.1
    assert extract(render(document, "pdf")).split() == document.text.split()


def test_pdf_text_is_positioned_in_word_boxes(mixed_file):
    [page] = read(mixed_file).pages
    text = pypdfium2.PdfDocument(render(Document((page,)), "pdf"))[0].get_textpage()
    assert compute_error_rate(page.text, *ENGLISH[:2], HINDI) < 0.02
    for word in page.words:
        left, top, right, bottom = (edge * 72 / 200 for edge in word.box)
        height = page.height * 72 / 200
        assert (
            text.get_text_bounded(
                left + 1, height - bottom + 1, right - 1, height - top - 1
            ).strip()
            == word.text
        )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_embedded_unchanged_with_exif_orientation(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    render_page(ENGLISH[0]).save(file := io.BytesIO(), "JPEG", exif=exif, dpi=(72, 72))
    pdf = pytesseract.image_to_pdf_or_hocr(file.getvalue())
    assert file.getvalue() in pdf
    assert orientation in (2, 4, 5, 7) or {*extract_with_pdfium(pdf).split()} == {
        *ENGLISH[0].split()
    }
    rendered = np.asarray(pypdfium2.PdfDocument(pdf)[0].render().to_pil().convert("L"), int)
    assert np.abs(rendered - ImageOps.exif_transpose(Image.open(file)).convert("L")).mean() < 3


def extract_pdf_image(pdf):
    with pikepdf.open(io.BytesIO(pdf)) as document:
        image = pikepdf.PdfImage(document.pages[0].Resources.XObject.Picture)
        return image.bits_per_component, image.as_pil_image().copy()


def test_pdf_preserves_one_pixel_color_line():
    page = render_page(ENGLISH[0])
    ImageDraw.Draw(page).line((0, 101, page.width, 101), "red")
    assert extract_pdf_image(pytesseract.image_to_pdf_or_hocr(page))[1].tobytes() == page.tobytes()


@pytest.mark.parametrize("dpi", [(200, 200), (200, 100)])
def test_bilevel_scan_stays_bilevel(dpi):
    scan = render_page(ENGLISH[0]).convert("1", dither=Image.Dither.NONE)
    scan.save(file := io.BytesIO(), "TIFF", compression="group4", dpi=dpi)
    bit_depth, image = extract_pdf_image(pytesseract.image_to_pdf_or_hocr(file.getvalue()))
    assert (bit_depth, image.convert("1").tobytes()) == (1, scan.tobytes())


def test_pil_jpeg_is_embedded_unchanged_unless_modified(tmp_path):
    render_page(*ENGLISH, paper="wheat").save(path := tmp_path / "page.jpg")
    image = Image.open(path)
    for _ in ("before its pixels are decoded", "and after"):
        assert path.read_bytes() in pytesseract.image_to_pdf_or_hocr(image)
    ImageDraw.Draw(image).rectangle((0, 0, 200, 90), "black")
    redacted = pytesseract.image_to_pdf_or_hocr(image)
    assert max(extract_pdf_image(redacted)[1].getpixel((50, 50))) < 10
    assert len(redacted) < 1.3 * path.stat().st_size


def test_hocr_has_baselines_sizes_languages_and_input_name(tmp_path):
    page = Image.new("RGB", (900, 300), "white")
    boxes = draw_line(page, (40, 100), ENGLISH[0])
    draw_line(page, (40, 250), HINDI)
    page.save(tmp_path / "page.png")
    hocr = pytesseract.image_to_pdf_or_hocr(Image.open(tmp_path / "page.png"), extension="hocr")
    root = ElementTree.fromstring(hocr)
    assert f'image "{tmp_path}/page.png"' in root.find(".//*[@class='ocr_page']").get("title")
    assert [par.get("lang") for par in root.iterfind(".//*[@class='ocr_par']")] == ["eng", "hin"]
    title = root.find(".//*[@class='ocr_line']").get("title")
    match = re.fullmatch(r"bbox .* (\d+); baseline (\S+) (\S+); x_size (\S+)", title)
    bottom, slope, offset, size = map(float, match.groups())
    assert (bottom + offset, 800 * slope) == pytest.approx((100, 0), abs=2)
    assert size == pytest.approx(max(box[3] for box in boxes) - min(box[1] for box in boxes), abs=2)
