"""Born-digital PDFs: a valid text layer is used, and everything else is recognized."""

import io
import re

import pikepdf
import pytest
import typst
from rendering import HINDI, render_page

from ocr_plugins import Reader, read

FONT_DIRECTORY = "/usr/share/fonts/truetype/noto"
SENTENCE = "Version v1 measures Δt in the IlI1 format"


def typeset(markup, directory=None, font="Noto Serif"):
    source = f'#set page(width: 9cm, height: 4cm, margin: 6mm)\n#set text(font: "{font}")\n{markup}'
    return typst.compile(
        source.encode(), root=directory, font_paths=[FONT_DIRECTORY], ignore_system_fonts=True
    )


def edit_pdf(data, edit):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        edit(pdf.pages[0])
        pdf.save(output := io.BytesIO())
    return output.getvalue()


def map_glyphs_to_latin(page):
    """Give the glyphs of `page` unrelated characters, as a legacy font does."""
    for font in page.Resources.Font.values():
        mapping = re.sub(
            rb"(?m)^<([0-9A-F]{4})> <09[0-9A-F]+>",
            lambda match: b"<%b> <%04X>" % (match[1], ord("a") + int(match[1], 16) % 26),
            font.ToUnicode.read_bytes(),
        )
        font.ToUnicode.write(mapping)
    content = re.sub(rb"/ActualText", b"/Unused", page.Contents.read_bytes())
    page.Contents.write(content)


def get_sources(document):
    return {word.source for word in document.words}


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_visible_text_is_used_exactly(rotation):
    data = edit_pdf(typeset(SENTENCE), lambda page: page.rotate(rotation, relative=True))
    document = read(data)
    assert (document.text, get_sources(document)) == (f"{SENTENCE}\n", {"text_layer"})
    assert document.pages[0].angle % 360 == pytest.approx(rotation, abs=0.1)
    recognized = read(data, text_layer="never")
    assert get_sources(recognized) == {"ocr"}
    assert document.words[0].box == pytest.approx(recognized.words[0].box, abs=3)


def test_footnote_mark_does_not_join_a_number():
    text = read(typeset("It ended in 2022#super(typographic: false)[15] as planned")).text
    assert text == "It ended in 2022¹⁵ as planned\n"


@pytest.mark.parametrize(
    ("text", "font"),
    [("שלום לכל העולם 25 פעמים", "Noto Sans Hebrew"), ("भारत एक बड़ा देश है", "Noto Sans Devanagari")],
)
def test_other_scripts_are_in_logical_order(text, font):
    language = "he" if "Hebrew" in font else "hi"
    document = read(typeset(f'#set text(lang: "{language}")\n{text}', font=font))
    assert (document.text, get_sources(document)) == (f"{text}\n", {"text_layer"})


def test_legacy_font_is_recognized_and_the_valid_font_is_kept():
    markup = f'{SENTENCE}\n\n#text(font: "Noto Sans Devanagari")[{HINDI}]'
    document = read(edit_pdf(typeset(markup), map_glyphs_to_latin))
    assert document.text.split() == f"{SENTENCE} {HINDI}".split()
    assert {(word.script, word.source) for word in document.words} == {
        ("Latn", "text_layer"),
        ("Deva", "ocr"),
    }


def test_image_on_a_page_with_text_is_recognized(tmp_path):
    render_page("Evening train").save(tmp_path / "scan.png")
    document = read(typeset(f'{SENTENCE}\n#image("scan.png", width: 7cm)', tmp_path))
    assert document.text.split() == f"{SENTENCE} Evening train".split()
    assert [word.source for word in document.words[-3:]] == ["text_layer", "ocr", "ocr"]


def test_text_under_a_scan_is_ignored(tmp_path):
    render_page("Evening train").save(tmp_path / "scan.png")
    markup = 'Evcning traim\n#place(top + left, dx: -6mm, dy: -6mm, image("scan.png", width: 9cm))'
    document = read(typeset(markup, tmp_path))
    assert (document.text, get_sources(document)) == ("Evening train\n", {"ocr"})


def test_invisible_layer_is_ignored():
    def hide_text(page):
        page.Contents.write(re.sub(rb"0 Tr", b"3 Tr", page.Contents.read_bytes()))

    assert read(edit_pdf(typeset(SENTENCE), hide_text)).text == ""


def test_redacted_and_white_text_is_not_disclosed():
    redacted = (
        "#box[secret#place(top + left, dy: -3pt, rect(width: 32pt, height: 14pt, fill: black))]"
    )
    document = read(typeset(f"The name is {redacted} and #text(fill: white)[hidden] ends here"))
    assert document.text.split() == "The name is and ends here".split()


def test_page_with_a_text_layer_can_still_be_cleaned():
    [page] = Reader().route(typeset(SENTENCE))
    assert len(page.routing.lines) == 1
    assert page.clean().getextrema() == (0, 255)
