"""The labels and the fitting of the rescoring model."""

import numpy as np
import torch
from PIL import Image
from rendering import ENGLISH, draw_line

from ocr_plugins import Options
from ocr_plugins.recognition.word_model import CORRECT, IS_TEXT, load_word_model
from ocr_plugins.tesseract.engines import recognize_line
from ocr_plugins.tesseract.packs import find_installed_packs
from ocr_plugins.training.rescoring.examples import generate_examples, recognize_page
from ocr_plugins.training.rescoring.fitting import fit_word_model
from ocr_plugins.training.rescoring.pages import has_legible_text, load_annotated_photo
from ocr_plugins.training.synthesis.rng import Rng


def test_words_are_labeled_by_position_and_text(tmp_path):
    image = Image.new("RGB", (880, 120), "white")
    boxes = draw_line(image, (20, 70), ENGLISH[0])
    image.save(tmp_path / "sign.png")
    words = ["other", *ENGLISH[0].split()[1:-1]]  # the first is wrong, and the last is missing
    rows = ["\t".join([*map(str, box), "Latn", w]) for box, w in zip(boxes, words, strict=False)]
    (tmp_path / "sign.words.tsv").write_text("\n".join(rows))
    page = next(load_annotated_photo(tmp_path / "sign.png", Rng(0)))
    features, targets = next(generate_examples(recognize_page(page, Options(), Rng(0)), Rng(0)))
    assert features.shape[1] == len(load_word_model().first)
    assert targets[:, CORRECT].tolist() == [0, *[1] * (len(words) - 1), 0]
    assert targets[:, IS_TEXT].tolist() == [*[1] * len(words), 0]


def test_saved_model_predicts_the_probability_of_its_labels(tmp_path):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    features = rng.uniform(0, 100, (10, 2000, 1)).astype(np.float32)
    targets = (rng.uniform(0, 100, (10, 2000, 4)) < features).astype(np.float32)
    targets[:, ::2] = np.nan
    fit_word_model(list(zip(features, targets, strict=True))).save(tmp_path / "model.npz")
    outputs = load_word_model(tmp_path / "model.npz").predict_outputs(np.array([[20.0], [80.0]]))
    assert np.abs(outputs[:, CORRECT] - [0.2, 0.8]).max() < 0.06


def test_backgrounds_with_text_are_recognized_as_such():
    image = Image.new("RGB", (880, 120), "white")
    assert not has_legible_text(np.asarray(image))
    draw_line(image, (20, 70), ENGLISH[0])
    assert has_legible_text(np.asarray(image))


def test_each_character_has_a_certainty():
    image = Image.new("RGB", (880, 120), "white")
    draw_line(image, (20, 70), ENGLISH[0])
    pixels = np.asarray(image.convert("L"))[35:85]
    words = recognize_line(pixels, find_installed_packs()["eng"], {})
    assert [len(word.certainties) for word in words] == list(map(len, ENGLISH[0].split()))
    assert all(-2 < certainty < 0 for word in words for certainty in word.certainties)
