"""PDF output from a PDF keeps the original, and gives each word exactly one extractable copy."""

import io
import sys
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Dictionary, Name
from rendering import ENGLISH, HINDI, extract_with_pdfium, extract_with_pdftotext, render_page

from ocr_plugins import Block, Box, Document, InputError, Line, Page, Word, pytesseract
from ocr_plugins.cli import app
from ocr_plugins.formats import render

WIDTH, HEIGHT = 400, 200  # points; the results have one pixel for each
WORDS = ["Morning", "train", "leaves", "north"]
GARBAGE = ["Hkkjr", "ljdkj", "xyzqwk", "dk;Zk"]
IMAGE_DATA = zlib.compress(bytes(range(256)), 1)


def show_words(words, y=100, render_mode=0):
    """Courier at 10 points, one word every 60."""
    shown = "".join(f"({word}) Tj 60 0 Td " for word in words)
    return f"BT /F 10 Tf {render_mode} Tr 20 {y} Td {shown}ET\n"


def create_pdf(*contents):
    """All pages share one resource dictionary."""
    pdf = pikepdf.new()
    image = pdf.make_stream(IMAGE_DATA, Subtype=Name.Image, Filter=Name.FlateDecode, Width=16)
    image.Height, image.BitsPerComponent, image.ColorSpace = 16, 8, Name.DeviceGray
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier)
    resources = pdf.make_indirect(Dictionary(Font=Dictionary(F=font), XObject=Dictionary(I=image)))
    for content in contents:
        page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
        page.Resources = resources
        page.Contents = pdf.make_stream(f"q 50 0 0 50 300 0 cm /I Do Q\n{content}".encode())
    return pdf


def save_pdf(pdf, **options):
    pdf.save(file := io.BytesIO(), compress_streams=False, **options)
    return file.getvalue()


def create_result(*rows, number=1, size=(WIDTH, HEIGHT), confidence=95, source="ocr"):
    """A page with a line for each of `rows`, 30 points apart, where `show_words` puts them."""
    blocks = []
    for row_index, texts in enumerate(rows):
        top = 93 + 30 * row_index
        boxes = [
            Box(20 + 60 * index, top, 20 + 60 * index + 6 * len(text or "word"), top + 9)
            for index, text in enumerate(texts)
        ]
        words = tuple(
            Word(text, box, confidence, "Latn", "eng" if text else None, source=source)
            for text, box in zip(texts, boxes, strict=True)
        )
        box = Box.union(boxes)
        blocks.append(Block(box, (Line(" ".join(filter(None, texts)), box, 0, words),)))
    return Page(number, *size, (72, 72), 0, tuple(blocks))


def overlay_results(original, *pages):
    return render(Document(pages), "pdf", original=original)


def rasterize_pdf(data):
    with closing(pypdfium2.PdfDocument(data)) as document:
        return [page.render().to_numpy().copy() for page in document]


def assert_words(data, expected_words):
    for extract in (extract_with_pdfium, extract_with_pdftotext):
        assert sorted(extract(data).split()) == sorted(expected_words), extract.__name__


@pytest.fixture
def linked_pdf():
    pdf = create_pdf("0 0 m 90 30 l S 3 0 0 3 9 9 cm q", show_words(["Secret"]), "")
    pdf.docinfo.Title = "Minutes"
    pages = [page.obj for page in pdf.pages]
    names = pikepdf.NameTree.new(pdf)
    names["second"] = pikepdf.Array([pages[1], Name.Fit])
    pdf.Root.Names = Dictionary(Dests=names.obj)
    pdf.Root.PageLabels = Dictionary(Nums=[0, Dictionary(S=Name.r)])
    with pdf.open_outline() as outline:
        outline.root += [pikepdf.OutlineItem("One", 0), pikepdf.OutlineItem("Two", 1)]
        outline.root[1].children.append(pikepdf.OutlineItem("Three", 2))
    pages[0].Annots = [
        Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], **target)
        for target in (
            {"Dest": "second"},
            {"A": Dictionary(S=Name.GoTo, D=[pages[2], Name.Fit])},
        )
    ]
    field = pdf.make_indirect(Dictionary(Subtype=Name.Widget, FT=Name.Tx, V="Secret", P=pages[1]))
    pages[1].Annots, pdf.Root.AcroForm = [field], Dictionary(Fields=[field])
    return save_pdf(pdf)


def test_images_graphics_title_bookmarks_and_links_are_kept(linked_pdf):
    results = create_result(WORDS), create_result(["Secret"], number=2), create_result(number=3)
    output = overlay_results(linked_pdf, *results)
    assert_words(output, [*WORDS, "Secret"])
    assert np.array_equal(rasterize_pdf(output), rasterize_pdf(linked_pdf))
    assert output.count(IMAGE_DATA) == 1
    assert output == overlay_results(linked_pdf, *results)
    with pikepdf.open(io.BytesIO(output)) as pdf:
        assert pdf.docinfo.Title == "Minutes"
        assert [item.title for item in pdf.open_outline().root] == ["One", "Two"]
        assert len(pdf.pages[0].Annots) == 2
        assert list(pdf.pages[1].Resources.Font.keys()) == ["/F"]


def test_page_selection_leaves_nothing_of_the_other_pages(linked_pdf):
    output = overlay_results(linked_pdf, create_result(WORDS), create_result(number=3))
    assert b"Secret" in linked_pdf
    assert b"Secret" not in output
    with pikepdf.open(io.BytesIO(output)) as pdf:
        assert [page.label for page in pdf.pages] == ["i", "iii"]
        assert [item.title for item in pdf.open_outline().root] == ["One", "Three"]
        [link] = pdf.pages[0].Annots
        assert link.A.D[0].objgen == pdf.pages[1].obj.objgen
    assert_words(output, WORDS)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270, -90])
def test_text_follows_rotation_crop_box_and_user_unit(rotation):
    pdf = create_pdf("")
    page = pdf.pages[0]
    page.MediaBox, page.CropBox, page.UserUnit = [-50, -20, 500, 400], [30, 40, 430, 900], 2.5
    pdf.Root.Pages.Rotate = rotation
    size = (360, 400) if rotation % 180 else (400, 360)
    result = create_result(WORDS, size=size)
    with closing(pypdfium2.PdfDocument(overlay_results(save_pdf(pdf), result))) as document:
        page = document[0]
        text_page, converter = page.get_textpage(), pypdfium2.PdfPosConv(page, (0, 0, *size, 0))
        for word in result.words:
            (x0, y0), (x1, y1) = converter.to_page(*word.box[:2]), converter.to_page(*word.box[2:])
            bounds = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
            assert text_page.get_text_bounded(*bounds).strip() == word.text


@pytest.mark.parametrize("source", ["ocr", "text_layer"])
def test_valid_painted_text_is_not_doubled(source):
    original = save_pdf(create_pdf(show_words(WORDS)))
    assert overlay_results(original, create_result(WORDS, source=source)) == original
    mixed = create_result(WORDS, ["Scanned", "caption"])
    mixed = replace(mixed, blocks=(*create_result(WORDS, source=source).blocks, mixed.blocks[1]))
    assert_words(overlay_results(original, mixed), [*WORDS, "Scanned", "caption"])


def test_recognition_error_does_not_replace_or_double_valid_text():
    words = [*WORDS, "v1.0"]
    original = save_pdf(create_pdf(show_words(words)))
    assert overlay_results(original, create_result([*WORDS, "vl.0"])) == original


def test_small_capitals_and_a_lone_period_are_not_doubled():
    original = save_pdf(create_pdf(show_words(["Morning", "."])))
    [block] = (result := create_result(["MORNING", "."])).blocks
    first, period = block.lines[0].words
    line = replace(block.lines[0], words=(first, replace(period, box=Box(82, 99, 84, 101))))
    result = replace(result, blocks=(replace(block, lines=(line,)),))
    assert overlay_results(original, result) == original


def test_slightly_displaced_word_is_not_doubled():
    original = save_pdf(create_pdf(show_words(["a"], render_mode=3).replace("20 100", "14 100")))
    assert overlay_results(original, create_result(["a"])) == original


def test_word_in_two_fonts_is_valid():
    pdf = create_pdf("BT /F 10 Tf 20 100 Td (Morn) Tj /Bold 10 Tf (ing) Tj ET")
    fonts = pdf.pages[0].Resources.Font
    fonts.Bold = Dictionary({**fonts.F, "/BaseFont": Name("/Courier-Bold")})
    assert overlay_results(original := save_pdf(pdf), create_result(WORDS[:1])) == original


@pytest.mark.parametrize(
    "content",
    [
        show_words(GARBAGE, render_mode=3),
        show_words(WORDS, y=20, render_mode=3),
        show_words(WORDS[:1], render_mode=3),
        show_words(GARBAGE),
    ],
    ids=["invisible", "misplaced", "partial", "legacy font"],
)
@pytest.mark.parametrize("is_in_form", [False, True])
def test_invalid_text_is_replaced_on_its_page_only(content, is_in_form):
    pdf = create_pdf(*["/Form Do" if is_in_form else content] * 2)
    pdf.pages[0].Resources.XObject.Form = pdf.make_stream(
        content.encode(), Subtype=Name.Form, BBox=[0, 0, WIDTH, HEIGHT]
    )
    original = save_pdf(pdf)
    output = overlay_results(original, create_result(WORDS), create_result(number=2))
    assert_words(output, WORDS + extract_with_pdftotext(original).split("\f")[1].split())
    assert np.array_equal(rasterize_pdf(output), rasterize_pdf(original))


def test_painted_text_after_removed_invisible_text_does_not_move():
    original = save_pdf(create_pdf("BT /F 10 Tf 20 100 Td 3 Tr (xxxxxxxxxx) Tj 0 Tr (train) Tj ET"))
    output = overlay_results(original, create_result(WORDS))
    assert_words(output, WORDS)
    assert np.array_equal(rasterize_pdf(output), rasterize_pdf(original))


@pytest.mark.parametrize(
    "result",
    [create_result(WORDS), create_result(GARBAGE, confidence=40), create_result(["Other", ""])],
    ids=["agreeing", "low confidence", "missing pack"],
)
def test_invisible_text_is_kept_without_a_better_replacement(result):
    original = save_pdf(create_pdf(show_words(WORDS, render_mode=3)))
    assert {*WORDS} <= {*extract_with_pdfium(overlay_results(original, result)).split()}


def test_own_output_is_stable_until_a_word_is_corrected():
    words = [*WORDS, "platfonn"]
    first = overlay_results(save_pdf(create_pdf("")), create_result(words))
    assert overlay_results(first, create_result(words)) == first
    corrected = [*WORDS, "platform"]
    assert_words(overlay_results(first, create_result(corrected, source="correction")), corrected)


def test_text_of_a_filled_field_is_not_added():
    pdf = create_pdf("")
    field = pdf.make_indirect(Dictionary(Subtype=Name.Widget, V="Morning", Rect=[15, 95, 70, 110]))
    pdf.Root.AcroForm, pdf.pages[0].Annots = Dictionary(Fields=[field]), [field]
    output = overlay_results(save_pdf(pdf), create_result(WORDS))
    assert extract_with_pdfium(output).split() == WORDS[1:]


def test_permissions_and_owner_password_are_kept():
    encryption = pikepdf.Encryption(owner="owner", allow=pikepdf.Permissions(print_highres=False))
    output = overlay_results(save_pdf(create_pdf(""), encryption=encryption), create_result(WORDS))
    assert_words(output, WORDS)
    with pikepdf.open(io.BytesIO(output), password="owner") as pdf:
        assert pdf.owner_password_matched
        assert not pdf.allow.print_highres
        assert pdf.pages[0].Resources.XObject.I.read_raw_bytes() == IMAGE_DATA


@pytest.mark.parametrize("page_count", [1, 2])
def test_signed_original_is_attached_unless_pages_are_omitted(page_count, caplog):
    pdf = create_pdf(*[""] * page_count)
    field = pdf.make_indirect(Dictionary(FT=Name.Sig, V=Dictionary(ByteRange=[0, 1, 2, 3])))
    pdf.Root.AcroForm, pdf.pages[0].Annots = Dictionary(Fields=[field], SigFlags=3), [field]
    original = save_pdf(pdf)
    with pikepdf.open(io.BytesIO(overlay_results(original, create_result(WORDS)))) as output:
        assert "/V" not in output.Root.AcroForm.Fields[0]
        attached = [item.get_file().read_bytes() for item in output.attachments.values()]
    assert attached == ([original] if page_count == 1 else [])
    assert "digitally signed" in caplog.text


def test_result_of_another_document_is_rejected():
    original = save_pdf(create_pdf(""))
    for result in (create_result(WORDS, number=2), create_result(WORDS, size=(400, 600))):
        with pytest.raises(InputError, match="original"):
            overlay_results(original, result)
    with pytest.raises(InputError, match="not a PDF"):
        overlay_results(b"text", create_result(WORDS))


def test_every_entry_point_keeps_the_scan(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.chdir(tmp_path)
    pages = render_page("Unselected"), render_page(ENGLISH[0], HINDI)
    pages[0].save("scan.pdf", append_images=pages[1:], save_all=True, dpi=(200, 200), title="Scan")
    original = Path("scan.pdf").read_bytes()
    with pikepdf.open("scan.pdf") as pdf:
        image_data = pdf.pages[1].Resources.XObject.image.read_raw_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(original)))
    for command in (
        "read scan.pdf --pages 2 --jobs 1 -f pdf,json -o out",
        "convert out/scan.json -o converted.pdf",
        "read - --pages 2 --jobs 1 -f pdf",
    ):
        assert not app(command.split(), exit_on_error=False)
    outputs = [Path("out/scan.pdf").read_bytes(), Path("converted.pdf").read_bytes()]
    outputs += [
        capfdbinary.readouterr().out,
        pytesseract.image_to_pdf_or_hocr(io.BytesIO(original)),
    ]
    for output, extra_words in zip(outputs, ([], [], [], ["Unselected"]), strict=True):
        assert image_data in output
        assert_words(output, [*extra_words, *ENGLISH[0].split(), *HINDI.split()])
        with pikepdf.open(io.BytesIO(output)) as pdf:
            assert pdf.docinfo.Title == "Scan"
