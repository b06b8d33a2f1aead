"""The bundled packs, which replace the stock ones."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from rendering import ENGLISH, FONTS, HINDI, KANNADA, compute_error_rate, load_font, render_page

import ocr_plugins
from ocr_plugins.execution.inference import MODEL_DIRECTORY
from ocr_plugins.recognition import requests
from ocr_plugins.tesseract import engines, packs

BUNDLED, STOCK = True, False


@pytest.fixture
def install_stock_packs(only_packs, monkeypatch):
    """Return a function that installs only the named stock packs and returns their directory."""

    def install_packs(*names):
        monkeypatch.undo()
        directory = only_packs(*names)
        monkeypatch.setattr(packs, "get_pack_directories", lambda named: [named or directory])
        return directory

    return install_packs


def list_bundled_packs(**options):
    return {
        name
        for name, path in packs.find_installed_packs(**options).items()
        if path.parent == MODEL_DIRECTORY
    }


def test_english_is_read_with_no_installed_pack(install_stock_packs):
    install_stock_packs()
    document = ocr_plugins.read(render_page(ENGLISH[0]))
    assert (document.text.strip(), document.words[0].lang) == (ENGLISH[0], "eng")
    assert list_bundled_packs() == {"eng", "hin", "san", "kan", "tel", "ben", "ara", "urd"}


def test_the_bundled_pack_is_used_unless_stock_packs_are_requested(install_stock_packs):
    directory, page = install_stock_packs("eng"), Image.new("L", (560, 90), "white")
    ImageDraw.Draw(page).text((30, 20), "Pay ₹450 to Zoë Muñoz today", font=load_font("Latin", 32))
    assert ocr_plugins.read(page).text == "Pay ₹450 to Zoë Muñoz today\n"
    assert "₹" not in ocr_plugins.read(page, stock_packs=True).text
    assert "₹" not in ocr_plugins.read(page, tessdata_dir=directory).text


def test_a_custom_or_selected_pack_takes_precedence(install_stock_packs):
    custom_path = install_stock_packs("eng") / "eng.traineddata"
    assert "eng" in list_bundled_packs()
    changed = custom_path.read_bytes() + b"mine"
    custom_path.unlink()
    custom_path.write_bytes(changed)
    assert packs.find_installed_packs()["eng"] == custom_path
    install_stock_packs("pol", "Devanagari")
    assert list_bundled_packs().isdisjoint({"eng", "hin", "san"})


def test_custom_pack_gets_no_bundled_competitor(install_stock_packs):
    (install_stock_packs() / "mar.traineddata").write_bytes(b"custom")
    assert list_bundled_packs().isdisjoint({"hin", "san"})


def test_indian_text_is_read_without_an_installed_pack(install_stock_packs):
    install_stock_packs()
    document = ocr_plugins.read(render_page(HINDI, KANNADA))
    assert document.text.split() == f"{HINDI} {KANNADA}".split()
    assert ocr_plugins.identify(render_page(HINDI)).lang == "hin"


def test_identify_prefers_a_pack_that_the_executable_has(install_stock_packs):
    install_stock_packs("mar")
    assert ocr_plugins.identify(render_page(HINDI, HINDI)).lang == "mar"


def test_small_print_is_read():
    line = "Median age 47.3 (12.8) years"
    large = render_page(line, size=36)
    small = large.resize((large.width // 4, large.height // 4), Image.Resampling.BOX)
    assert ocr_plugins.read(small).text.strip() == line


def test_sanskrit_is_read_by_the_bundled_pack():
    line = "धर्मक्षेत्रे कुरुक्षेत्रे समवेता युयुत्सवः"
    assert (
        ocr_plugins.read(render_page(line), lang="san", tessdata_dir=MODEL_DIRECTORY).text.strip()
        == line
    )


@pytest.fixture
def column_counts(monkeypatch):
    """Count the image columns that each pack recognizes, by name and whether it is bundled."""
    counts, recognize_line = Counter(), requests.recognize_line

    def count_and_recognize(pixels, pack, variables):
        counts[pack.stem, pack.parent == MODEL_DIRECTORY] += pixels.shape[1]
        return recognize_line(pixels, pack, variables)

    monkeypatch.setattr(requests, "recognize_line", count_and_recognize)
    return counts


def test_a_full_page_is_read_first_by_eng_and_keeps_its_accents_and_its_language(column_counts):
    lines = [
        "Les élèves arrivent à l'école avant huit heures et repartent après le goûter.",
        "Pendant l'été, la bibliothèque reste fermée du samedi jusqu'au mercredi.",
        "Chaque famille reçoit une lettre où figurent les dates des prochaines fêtes.",
    ] * 5
    document = ocr_plugins.read(render_page(*lines))
    # Neither pack reliably distinguishes the two apostrophes.
    assert document.text.replace("’", "'").split() == " ".join(lines).split()
    assert {word.lang for word in document.words} == {"fra"}
    assert set(column_counts) == {("eng", BUNDLED)}


@pytest.mark.parametrize(("pack", "line"), [("hin", HINDI), ("kan", KANNADA)])
def test_bundled_pack_reads_a_dense_page_alone_with_the_stock_boxes(pack, line, column_counts):
    page = render_page(*[line] * 16)
    document = ocr_plugins.read(page, lang=pack)
    assert document.text.split() == line.split() * 16
    assert set(column_counts) == {(pack, BUNDLED)}
    column_counts.clear()
    stock = ocr_plugins.read(page, lang=pack, stock_packs=True)
    assert [word.box for word in document.words] == [word.box for word in stock.words]
    assert set(column_counts) == {(pack, STOCK)}


def test_the_bundled_urdu_pack_recognizes_a_nastaliq_line_better_than_the_stock_pack():
    line = "انہوں نے بتایا کہ بچے ہر روز صبح اسکول جاتے ہیں"
    page = Image.new("L", (900, 200), "white")
    font = ImageFont.truetype(FONTS / "NotoNastaliqUrdu-Regular.ttf", 40)
    ImageDraw.Draw(page).text((60, 40), line, font=font)
    pixels = np.asarray(page.crop(ImageOps.invert(page).getbbox()))
    pixels = np.pad(pixels, 8, constant_values=255)
    paths = (MODEL_DIRECTORY / "urd.traineddata", packs.find_installed_packs(stock=True)["urd"])
    bundled, stock = (
        compute_error_rate(" ".join(w.text for w in engines.recognize_line(pixels, path, {})), line)
        for path in paths
    )
    assert bundled < 0.1 < stock
