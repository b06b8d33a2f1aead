"""Generating lines for the bundled packs, and training a pack from random weights."""

import re
import unicodedata

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rendering import FONTS, compute_error_rate

from ocr_plugins.errors import OptionError
from ocr_plugins.training.loop import TrainingSchedule
from ocr_plugins.training.packs import arabic, architecture, degradation
from ocr_plugins.training.packs.architecture import create_pack
from ocr_plugins.training.packs.bundled import PackDataLoader
from ocr_plugins.training.packs.dawg import replace_dawgs
from ocr_plugins.training.packs.evaluation import recognize_lines, write_temporary_pack
from ocr_plugins.training.packs.example_pool import ExampleChunk, ExamplePool
from ocr_plugins.training.packs.latin_text import convert_to_label
from ocr_plugins.training.packs.recipes import RECIPES
from ocr_plugins.training.packs.rendering import Capture, render_strip
from ocr_plugins.training.packs.script_text import list_characters, normalize_label
from ocr_plugins.training.packs.stock import find_stock_packs
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.trainer import LineSource, TrainerConfig, train_pack
from ocr_plugins.training.packs.typefaces import group_fonts
from ocr_plugins.training.packs.typesetting import Typography, create_font_finder, typeset_line
from ocr_plugins.training.synthesis.fonts import find_fonts
from ocr_plugins.training.synthesis.rng import Rng


def load_fonts(directory, *names):
    for name in names:
        (directory / f"{name}.ttf").symlink_to(FONTS / f"Noto{name}-Regular.ttf")
    return list(find_fonts([directory]))


def typeset_text(text, fonts):
    [typeface] = group_fonts(fonts)
    return typeset_line(text, create_font_finder(typeface), Typography(), Rng(0))


def render_clean_strip(text, fonts):
    capture = Capture(degradation.simulate_clean_scan, (2.5, 2.5))
    return render_strip(typeset_text(text, fonts), text, capture, Rng(3))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("അവന്\u200d", "അവൻ"),
        ("ப\u0bc6\u0bbeய்", "ப\u0bcaய்"),
        ("\u095b", "ज\u093c"),
        ("वार्\u200dया", "वाऱ्या"),
        ("है ।। १ ||", "है ॥ १ ॥"),
        ("ఫోన్\u200cలో ఫోన్\u200c", "ఫోన్\u200cలో ఫోన్"),
        ("র\u200d্যাব ক্\u200dষ", "র\u200d্যাব ক্ষ"),
    ],
)
def test_a_printed_form_has_one_label(text, expected):
    assert normalize_label(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("−5 (–0.3) 10–20", "-5 (-0.3) 10–20"), ("1ˢᵗ 10⁻⁴", "1st 10⁻⁴"), ("Tax ....... 4", "Tax 4")],
)
def test_latin_labels_have_ascii_minus_signs_and_no_leaders(text, expected):
    assert convert_to_label(text) == expected


@pytest.mark.parametrize("name", RECIPES)
def test_a_character_set_covers_its_specimen_and_sets_the_direction(name):
    recipe, characters = RECIPES[name], list_characters(RECIPES[name])
    assert characters.issuperset(
        recipe.specimen + recipe.digits + recipe.terminators + "0123456789"
    )
    # Tesseract treats a pack as right-to-left if most of its letters are, counting one marker.
    classes = [unicodedata.bidirectional(character) for character in characters]
    is_right_to_left = classes.count("AL") + classes.count("AN") > classes.count("L") + 1
    assert is_right_to_left == (recipe.script == "Arab")


@given(st.text("بادکےوُھ", min_size=1))
def test_subwords_partition_a_word_after_non_joining_letters(word):
    subwords = arabic.split_subwords(word)
    assert "".join(subwords) == word
    assert not any(re.search("[ادےو]ُ*[^ُ]", subword) for subword in subwords)


def test_an_informal_arabic_spelling_is_excluded_unless_it_is_much_more_frequent():
    frequencies = {"أحمد": 5, "احمد": 2, "مدرسة": 3, "مدرسه": 1, "كأن": 1, "كان": 20}
    assert arabic.find_informal_spellings(frequencies) & {*frequencies} == {"احمد", "مدرسه"}


@pytest.mark.parametrize(
    ("name", "font", "text"),
    [
        ("eng", "Sans", "Paid 8,725.43 on Monday"),
        ("hin", "SerifDevanagari", "किसी विद्यालय में"),
        ("ara", "NaskhArabic", "ذهب الولد إلى المدرسة"),
    ],
)
def test_a_stock_pack_reads_a_generated_strip(name, font, text, tmp_path):
    strip = render_clean_strip(text, load_fonts(tmp_path, font))
    assert compute_error_rate(*recognize_lines([strip], find_stock_packs()[name]), text) < 0.1


def test_a_missing_glyph_or_an_invalid_syllable_is_not_typeset(tmp_path):
    fonts = load_fonts(tmp_path, "SerifDevanagari")
    assert typeset_text("कि", fonts)
    assert not typeset_text("ಕ", fonts)
    assert not typeset_text("िक", fonts)


@pytest.mark.parametrize(("name", "font"), [("eng", "Serif"), ("hin", "SerifDevanagari")])
def test_generated_labels_use_only_the_character_set(name, font, tmp_path, monkeypatch):
    packs = {key: path for key, path in find_stock_packs().items() if key in (name, "eng")}
    monkeypatch.setattr("ocr_plugins.training.packs.bundled.find_stock_packs", lambda _: packs)
    monkeypatch.setattr("ocr_plugins.training.packs.latin_text._SAMPLED_LANGUAGES", "vi")
    data, rng = PackDataLoader(load_fonts(tmp_path, "Sans", font)).load_data(name), Rng(0)
    lines = [line for _ in range(60) if (line := data.source.generate_line(rng))]
    assert len({line.text for line in lines}) > 45
    assert data.characters.issuperset("".join(line.text for line in lines))


def test_a_script_without_a_font_is_reported(tmp_path):
    with pytest.raises(OptionError, match="needs a font that can render बालकः"):
        PackDataLoader(load_fonts(tmp_path, "Sans")).load_data("hin")


def test_the_pool_never_pairs_a_label_with_overwritten_pixels():
    pool, rng = ExamplePool(2000, 12, torch.device("cpu")), Rng(0)
    for _ in range(30):
        codes = rng.choices([1, 2], k=3)
        images = [np.full((12, rng.randint(80, 200)), 255 * (code - 1), np.uint8) for code in codes]
        pool.add_chunks(
            [ExampleChunk.create([(i, [c]) for i, c in zip(images, codes, strict=True)])]
        )
        batch, labels, _ = pool.sample_batch(1000, 1.16, 0, rng)
        assert torch.equal(batch.mean((1, 2)) > 0, labels[:, 0] == 2)


@pytest.fixture
def narrow_architecture(monkeypatch):
    convolutions = [(convolution, 24) for convolution, _ in architecture._LATER_CONVOLUTIONS]
    monkeypatch.setattr(architecture, "_FIRST_LAYER_CHANNELS", 12)
    monkeypatch.setattr(architecture, "_LATER_CONVOLUTIONS", convolutions)
    monkeypatch.setattr(
        architecture, "_LSTMS", [(direction, 24) for direction, _ in architecture._LSTMS]
    )


@pytest.mark.usefixtures("narrow_architecture")
@pytest.mark.parametrize(
    ("font", "texts", "height", "stride"),
    [("SerifDevanagari", ["कि ज़", "ज़ कि"], 36, 4), ("NaskhArabic", ["لا ۱۲", "در لا"], 24, 3)],
)
def test_tesseract_runs_a_pack_trained_from_random_weights(font, texts, height, stride, tmp_path):
    fonts = load_fonts(tmp_path, font)
    lines = [render_clean_strip(text, fonts) for text in texts]
    torch.manual_seed(0)
    pack = create_pack("".join(texts), height, stride)
    source = LineSource(lambda rng: rng.choice(lines), [], {0.17: 1}, (1, 1), 0)
    train_pack(pack, source, TrainerConfig("cpu", 1, 500, 8e-3), TrainingSchedule("test", 200))
    with write_temporary_pack(replace_dawgs(pack, " ".join(texts).split())) as path:
        assert recognize_lines(lines, path) == texts
        assert Pack.load(path).to_bytes() == path.read_bytes()
