"""The generator of typeset pages: its ground truth must describe the pixels."""

import shutil
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytesseract
import pytest
from rapidfuzz.distance import Levenshtein

from ocr_plugins.errors import OptionError
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.routing.script_classifier import load_script_classifier
from ocr_plugins.training.script_classifier.dataset import sample_window
from ocr_plugins.training.script_classifier.page_strips import extract_line_strip
from ocr_plugins.training.synthesis.documents.augmentation import MODE_WEIGHTS, augment_page
from ocr_plugins.training.synthesis.documents.crops import label_page, sample_page_crop
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator, get_template_split
from ocr_plugins.training.synthesis.documents.pages import PAGE_KINDS
from ocr_plugins.training.synthesis.documents.resources import prepare_resources
from ocr_plugins.training.synthesis.fonts import find_fonts
from ocr_plugins.training.synthesis.rng import Rng

FONT_NAMES = (
    "NotoSans-Regular.ttf NotoSans-Bold.ttf NotoSerif-Regular.ttf DejaVuSansMono.ttf "
    "NotoNastaliqUrdu-Regular.ttf NotoSansDevanagari-Regular.ttf ipaexg.ttf"
).split()
PROSE = {
    "eng": "The harbor authority published its quarterly report on Monday, and several "
    "independent observers immediately questioned the well-known figures for international trade.",
    "hin": "आज सुबह गाँव के बच्चे नदी के किनारे खेल रहे थे और किसान खेत में काम कर रहे थे।",
    "urd": "آج صبح گاؤں کے بچے دریا کے کنارے کھیل رہے تھے اور کسان کھیت میں کام کر رہے تھے۔",
    "jpn": "今朝 は 村 の 子供 たち が 川 の 近く で 遊ん で いた。 農家 は 畑 で 働い て いた。",
}


@pytest.fixture(scope="module")
def resource_directory(tmp_path_factory):
    fonts, prose, output = (tmp_path_factory.mktemp(name) for name in ("fonts", "prose", "output"))
    for name in FONT_NAMES:
        shutil.copy(next(Path("/usr/share/fonts").rglob(name)), fonts)
    for language, sentence in PROSE.items():
        (prose / f"{language}.txt").write_text(f"{sentence}\n" * 30, "utf-8")
    prepare_resources(
        output, list(find_fonts([fonts])), prose, None, dict.fromkeys(PROSE, Path("unused"))
    )
    return output


@pytest.fixture(scope="module")
def generator(resource_directory):
    return DocumentGenerator(resource_directory)


@pytest.fixture(scope="module")
def validation_generator(resource_directory):
    """The one Japanese font family is in the validation split."""
    return DocumentGenerator(resource_directory, "validation")


def fill_word_quads(page):
    mask = np.zeros(page.pixels.shape[:2], np.uint8)
    for word in page.truth.words:
        cv2.fillPoly(mask, [np.rint(word.quad - 0.5).astype(np.int32)], 255)
    return cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0


def assert_truth_matches_mask(page):
    glyph_pixels = page.text_mask > 127
    assert fill_word_quads(page)[glyph_pixels].mean() > 0.995
    for word in page.truth.words:
        left, top, right, bottom = map(int, word.box)
        assert page.text_mask[top : bottom + 1, left : right + 1].any(), word.text


@pytest.mark.parametrize("kind", PAGE_KINDS)
def test_word_boxes_cover_exactly_the_glyphs(generator, validation_generator, kind):
    generator = validation_generator if kind == "vertical" else generator
    page = generator.typeset_page(Rng(kind), kind)
    assert page.truth.words
    assert_truth_matches_mask(generator.render_page(page, 72, with_text_mask=True))


@pytest.mark.parametrize("mode", MODE_WEIGHTS)
def test_augmentation_transforms_the_truth_with_the_pixels(generator, mode):
    rng = Rng(mode)
    clean = generator.render_page(generator.typeset_page(rng, "book", "eng"), 100, True)
    page = augment_page(clean, rng, mode)
    assert_truth_matches_mask(page)
    gray = page.pixels.mean(axis=2)
    contrasts = []  # for each word, because light and dark text would cancel in one mean
    for word in page.truth.words:
        left, top, right, bottom = map(int, word.box)
        window = np.s_[top : bottom + 1, left : right + 1]
        glyphs, background = (
            gray[window][selected]
            for selected in (page.text_mask[window] > 200, page.text_mask[window] == 0)
        )
        if glyphs.size and background.size:
            contrasts.append(abs(glyphs.mean() - background.mean()))
    assert np.mean(contrasts) > 30


def test_tesseract_reads_the_text_of_the_truth(generator):
    page = generator.typeset_page(Rng(1), "book", "eng", has_watermark=False)
    rendered = generator.render_page(page, 200)
    data = pytesseract.image_to_data(rendered.pixels, "eng", "--psm 4", output_type="dict")
    boxes = np.array([word.box for word in rendered.truth.words])
    recognized = [  # Tesseract reads a dotted page border as punctuation
        text
        for text, left, width in zip(data["text"], data["left"], data["width"], strict=True)
        if text.strip() and boxes[:, 0].min() < left + width / 2 < boxes[:, 2].max()
    ]
    assert (
        Levenshtein.normalized_distance(" ".join(recognized), " ".join(page.truth.text.split()))
        < 0.03
    )


def test_hyphenated_words_are_split_as_printed(generator):
    vocabulary, joined_words = {word.strip(".,").lower() for word in PROSE["eng"].split()}, []
    for seed in range(5):
        for block in generator.typeset_page(Rng(seed), "dictionary", "eng").truth.blocks:
            for line, following in pairwise(block.lines):
                if (last := line.words[-1].text).endswith("-"):
                    joined_words.append((last[:-1] + following.words[0].text).strip(".,").lower())
    assert joined_words
    assert vocabulary.issuperset(joined_words)


def test_body_height_has_the_moments_of_the_rendered_line(generator):
    page = generator.render_page(generator.typeset_page(Rng(2), "letter", "eng"), 200, True)
    line = max(page.truth.lines, key=lambda line: len(line.text))
    left, top, right, bottom = map(round, line.box)
    center, height = measure_body(page.text_mask[top:bottom, left:right])
    assert line.body_height == pytest.approx(height, rel=0.05)
    assert line.centerline[0, 1] == pytest.approx(top + center, abs=1)


@pytest.mark.parametrize(("language", "sign"), [("hin", 1), ("urd", -1)])
def test_words_and_columns_follow_the_direction_of_the_script(generator, language, sign):
    truth = generator.typeset_page(Rng(3), "dictionary", language).truth
    lines = [line for block in truth.blocks if block.role == "paragraph" for line in block.lines]
    steps = np.concatenate([np.diff([word.box[0] for word in line.words]) for line in lines])
    assert (sign * steps > 0).mean() > 0.9
    column_steps = [b.box[2] - a.box[2] for a, b in pairwise(lines) if b.box[3] < a.box[1]]
    assert column_steps
    assert all(sign * step > 0 for step in column_steps)


def test_vertical_lines_run_down_and_follow_each_other_leftwards(validation_generator):
    truth = validation_generator.typeset_page(Rng(4), "vertical", "jpn").truth
    block = max(truth.blocks, key=lambda block: len(block.lines))
    assert all(line.is_vertical for line in block.lines)
    assert all(line.centerline[-1, 1] > line.centerline[0, 1] for line in block.lines)
    assert (np.diff([line.centerline[0, 0] for line in block.lines]) < 0).all()


def test_cells_do_not_overlap_and_lie_in_their_rows_and_columns(generator):
    pages = [generator.typeset_page(Rng(seed), "statement", "eng") for seed in range(6)]
    tables = [block for page in pages for block in page.truth.blocks if block.role == "table"]
    for table in tables:
        assert table.lines == tuple(line for cell in table.cells for line in cell.lines)
        for index, first in enumerate(table.cells):
            for second in table.cells[index + 1 :]:
                first_box, second_box = first.lines[0].box, second.lines[0].box
                if second.row >= first.row + first.row_span:
                    assert second_box[1] > first_box[1]
                elif second.column >= first.column + first.column_span:
                    assert second_box[0] > first_box[0]
                else:
                    assert second.column + second.column_span <= first.column
    cells = [cell for table in tables for cell in table.cells]
    assert any(cell.is_header for cell in cells)
    assert any(cell.row_span > 1 for cell in cells)
    assert any(cell.column_span > 1 for cell in cells)


def test_a_seed_determines_the_page(generator):
    first, second = (generator.typeset_page(Rng(5)) for _ in range(2))
    assert first.markup == second.markup


def test_training_pages_use_no_validation_font_or_template(generator, validation_generator):
    train_families, validation_families = (
        {font.family for fonts in source.resources.fonts.values() for font in fonts}
        for source in (generator, validation_generator)
    )
    assert train_families.isdisjoint(validation_families)
    for seed in range(8):
        style = generator.typeset_page(Rng(seed), "receipt").style
        assert get_template_split("receipt", style) == "train"


def test_a_language_without_fonts_is_an_error(generator):
    with pytest.raises(OptionError, match=r"no font .* language='tam'"):
        generator.typeset_page(Rng(0), language="tam")


def test_crops_have_their_lines_on_the_glyphs(generator):
    rng = Rng(6)
    page = generator.render_page(generator.typeset_page(rng, "paper", "eng"), 120, True)
    labels, coverages = label_page(augment_page(page, rng, "camera")), []
    for scene in (sample_page_crop(labels, 128, rng) for _ in range(30)):
        for line in scene.lines:
            if np.linalg.norm(line.end - line.start) > 4 * line.height:
                x, y = np.linspace(line.start, line.end, 60).clip(0, 127).astype(int).T
                coverages.append(scene.foreground[y, x].mean() / 255)
    assert len(coverages) > 50
    assert np.quantile(coverages, 0.05) > 0.1


def test_leaders_are_not_part_of_a_detector_line(generator):
    page = generator.render_page(generator.typeset_page(Rng(7), "contents", "eng"), 72)
    labels = label_page(page)
    entry = next(block for block in page.truth.blocks if block.role == "list_item").lines[0]
    ends = labels.pieces[np.abs(labels.pieces[:, 0, 1] - entry.centerline[0, 1]) < 0.01][..., 0]
    expected = [[entry.box[0], entry.words[-2].box[2]], entry.words[-1].box[::2]]
    assert ends == pytest.approx(np.array(expected), abs=0.01)


def test_strip_labels_agree_with_the_bundled_classifier(generator):
    rng = Rng(8)
    page = generator.render_page(generator.typeset_page(rng, "book", "hin"), 150)
    pyramid, network, matches = ImagePyramid(page.pixels), load_script_classifier(None), []
    for line in page.truth.lines:
        pixels, labels = sample_window(*extract_line_strip(pyramid, line, rng), rng)
        matches += (network(pixels[None])[0].argmax(0) == labels)[labels >= 0].tolist()
    assert len(matches) > 100
    assert np.mean(matches) > 0.85


def test_digit_grids_compile_in_every_table_style(generator):
    pages = [generator.typeset_page(Rng(seed), "digits") for seed in range(20)]
    assert sum(block.role == "table" for page in pages for block in page.truth.blocks) >= 10
