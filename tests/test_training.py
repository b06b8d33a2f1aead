"""Data synthesis, the training loop, ONNX export and the `train` command."""

import numpy as np
import pytest
import torch
from PIL import Image
from rendering import FONTS, ROOT, render_page, run_command
from torch import nn

import ocr_plugins
from ocr_plugins.errors import InputError, OptionError, OutputError
from ocr_plugins.execution.inference import Network
from ocr_plugins.routing.text_classifier import load_text_classifier
from ocr_plugins.routing.text_features import FEATURE_NAMES
from ocr_plugins.scripts import LABELS
from ocr_plugins.segmentation.er.candidates import find_candidates, split_polarities
from ocr_plugins.segmentation.er.classifier import load_character_classifier
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS
from ocr_plugins.training.block_classifier.network import BlockNetwork
from ocr_plugins.training.detector.network import DetectorNetwork
from ocr_plugins.training.export import export_onnx
from ocr_plugins.training.loop import TrainingSchedule, fit_network, normalize_pixels
from ocr_plugins.training.recipes import Trainer, TrainingSources
from ocr_plugins.training.script_classifier.loss import compute_strip_loss
from ocr_plugins.training.script_classifier.network import StripNetwork
from ocr_plugins.training.soap import Soap
from ocr_plugins.training.synthesis.fonts import FontFile, find_fonts
from ocr_plugins.training.synthesis.lines import (
    IGNORE_INDEX,
    LETTER_CLASS_COUNT,
    LETTER_CLASS_STRIDE,
)
from ocr_plugins.training.synthesis.photos import load_photos
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets, SceneRenderer
from ocr_plugins.training.synthesis.scenes.signs import render_street
from ocr_plugins.training.synthesis.words import load_word_cache, render_words, split_font_families
from ocr_plugins.training.text_classifier.dataset import generate_examples


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """The output directory of a minimal `train shipped` run."""
    directory = tmp_path_factory.mktemp("models")
    (directory / "fonts").mkdir()
    for name in ("Sans", "Serif", "SansTamil", "SerifTamil"):
        (directory / f"fonts/{name}.ttf").symlink_to(FONTS / f"Noto{name}-Regular.ttf")
    sources = ("--fonts", directory / "fonts", "--backgrounds", ROOT / "examples")
    models = (
        f"--models={name}" for name in ("textmap", "scripts", "blocks", "characters", "sifter")
    )
    result = run_command("train", "shipped", *sources, *models, "-o", directory, "--effort", 0.0003)
    assert result.returncode == 0, result.stderr
    return directory


@pytest.fixture(scope="module")
def assets(model_directory):
    return SceneAssets(load_word_cache(next(model_directory.glob("work-*/words"))), [], [])


@pytest.mark.parametrize(
    ("name", "input_shape", "expected_shape"),
    [
        ("textmap", (1, 64, 96, 3), (1, 9, 16, 24)),
        ("scripts", (2, 32, 80, 1), (2, len(LABELS), 10)),
        ("blocks", (1, 227, 227, 1), (1, 11)),
    ],
)
def test_trained_network_has_expected_output_shape(
    model_directory, name, input_shape, expected_shape
):
    network = Network(model_directory / f"{name}.onnx")
    assert network(np.zeros(input_shape, np.uint8)).shape == expected_shape


def test_trained_text_classifier_separates_unseen_text_from_non_text(model_directory, assets):
    rng = Rng(1)
    examples = np.array([example for _ in range(20) for example in generate_examples(assets, rng)])
    scores = load_text_classifier(model_directory / "sifter.npz").predict_probabilities(
        examples[:, : len(FEATURE_NAMES)]
    )
    is_text = examples[:, len(FEATURE_NAMES)] > 0
    assert np.median(scores[is_text]) > 0.5 > np.median(scores[~is_text])


def test_trained_character_classifier_scores_letters_above_noise(model_directory):
    classifier = load_character_classifier(model_directory / "characters.npz")

    def compute_median_probability(gray):
        lightness = next(iter(split_polarities(np.dstack([gray] * 3))))
        return np.median(
            find_candidates(lightness, PAPER_SETTINGS).predict_probabilities(
                classifier, PAPER_SETTINGS
            )
        )

    letters = np.asarray(render_page("Recognized Characters").convert("L"))
    noise = (Rng(0).sample_noise((200, 200), cell_size=5) * 50 + 128).clip(0, 255).astype(np.uint8)
    assert compute_median_probability(letters) > 0.5 > compute_median_probability(noise)


def test_seed_determines_weights(model_directory, tmp_path):
    weights = []
    for name, seed in (("first", 0), ("repeated", 0), ("other", 1)):
        trainer = Trainer(tmp_path / name, TrainingSources([]), effort=0.00003, seed=seed)
        trainer.work_directory.mkdir(parents=True)
        (trainer.work_directory / "words").symlink_to(next(model_directory.glob("work-*/words")))
        _, weights_path = trainer.train_models(["scripts"])
        weights.append(np.load(weights_path)["scores.weight"])
    assert np.array_equal(weights[0], weights[1])
    assert not np.array_equal(weights[0], weights[2])


def test_work_directory_depends_on_fonts_and_settings(tmp_path):
    font_directory = tmp_path / "fonts"
    font_directory.mkdir()

    def get_work_directory(**settings):
        return Trainer(tmp_path, TrainingSources([font_directory]), **settings).work_directory

    initial = get_work_directory()
    assert get_work_directory() == initial
    (font_directory / "new.ttf").symlink_to(FONTS / "NotoSans-Regular.ttf")
    variants = ({}, {"seed": 1}, {"effort": 2}, {"hold_out_fonts": True})
    assert len({initial, *(get_work_directory(**settings) for settings in variants)}) == 5
    font_directory.rename(tmp_path / "moved")
    with pytest.raises(OptionError, match="fonts does not exist"):
        get_work_directory()


def test_cached_model_is_reused_and_different_output_requires_overwrite(tmp_path):
    trainer = Trainer(tmp_path, TrainingSources([]))
    trainer.work_directory.mkdir()
    (trainer.work_directory / "blocks.onnx").write_text("made")
    (tmp_path / "blocks.onnx").write_text("mine")
    with pytest.raises(OutputError, match="--overwrite"):
        list(trainer.train_models(["blocks"]))
    assert (tmp_path / "blocks.onnx").read_text() == "mine"
    for overwrite in (True, False):
        assert [path.read_text() for path in trainer.train_models(["blocks"], overwrite)] == [
            "made"
        ]


def fit_to_random_target(optimizer_class, checkpoint_path, interrupt_step=None):
    """Train for 100 steps; return the final weights, the number of steps run and the target."""
    torch.manual_seed(0)
    network = nn.ParameterList([torch.randn(1, 3, 4)])
    target, step_count = torch.randn(1, 3, 4), 0

    def generate_losses(_rng):
        nonlocal step_count
        while step_count != interrupt_step:
            step_count += 1
            yield (network[0] - target).square().sum()
        raise KeyboardInterrupt

    schedule = TrainingSchedule("test", 100, 0, checkpoint_path)
    fit_network(network, optimizer_class(network.parameters(), 0.2), generate_losses, schedule)
    return network[0].detach(), step_count, target


@pytest.mark.parametrize("optimizer_class", [torch.optim.AdamW, Soap])
def test_resumed_run_matches_uninterrupted_run(optimizer_class, tmp_path):
    expected, _, target = fit_to_random_target(optimizer_class, None)
    with pytest.raises(KeyboardInterrupt):
        fit_to_random_target(optimizer_class, tmp_path / "state.npz", interrupt_step=25)
    resumed, step_count, _ = fit_to_random_target(optimizer_class, tmp_path / "state.npz")
    assert step_count == 80
    assert torch.allclose(resumed, expected, atol=1e-6)
    assert (expected - target).abs().max() < 0.1


def test_final_weights_are_moving_average_of_last_steps():
    network, history = nn.ParameterList([torch.zeros(1)]), []

    def generate_losses(_rng):
        while True:
            history.append(network[0].item())
            yield -network[0].sum()

    optimizer = torch.optim.SGD(network.parameters(), 1)
    fit_network(network, optimizer, generate_losses, TrainingSchedule("test", 200))
    assert history[-20] < network[0].item() < history[-2]


def test_ground_truth_lines_overlap_rendered_foreground(assets):
    renderer = SceneRenderer(assets, Rng(1))
    overlap_fractions = []
    for scene in (render_street(renderer) for _ in range(20)):
        for line in scene.lines:
            x, y = np.linspace(line.start, line.end, 50).astype(int).T
            if (x.min() >= 0 and y.min() >= 0) and max(x.max(), y.max()) < 256:
                overlap_fractions.append((scene.foreground[y, x] > 60).mean())
    assert np.median(overlap_fractions) > 0.25


def test_font_family_split_is_disjoint():
    training, held_out = split_font_families({"Taml": {str(index): [] for index in range(10)}})
    assert (len(training["Taml"]), len(held_out["Taml"])) == (7, 3)
    assert not training["Taml"].keys() & held_out["Taml"].keys()


def test_block_network_matches_published_architecture():
    layers = list(BlockNetwork(11).modules())
    convolutions = [layer for layer in layers if isinstance(layer, nn.Conv2d)]
    assert [(layer.out_channels, layer.kernel_size, layer.stride) for layer in convolutions] == [
        (channel_count, (3, 3), (1, 1)) for channel_count in (2, 4, 8, 16, 32)
    ]
    counts = [
        sum(isinstance(layer, layer_class) for layer in layers)
        for layer_class in (nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d, nn.Linear)
    ]
    assert counts == [5, 5, 2, 1]


def test_block_network_learns_to_separate_two_textures():
    torch.manual_seed(0)
    stripes = (torch.arange(227) // 6 % 2).float().expand(1, 227, 227)
    blocks, labels = torch.stack([stripes, stripes.mT]), torch.tensor([3, 7])
    network = BlockNetwork(11)

    def generate_losses(_rng):
        while True:
            yield nn.functional.cross_entropy(network(blocks), labels)

    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    fit_network(network, optimizer, generate_losses, TrainingSchedule("blocks", 40))
    assert torch.equal(network(blocks.roll((4, 4), (2, 3))).argmax(1), labels)


def test_fine_tuning_learns_new_script_and_loads_with_model_option(tmp_path):
    """All words are distinct, so neither the held-out words nor the last image are trained on."""
    alphabets = {
        "English": "abcdefghiklmnoprstuvw",
        "Hindi": "कखगघचजटडतथदधनपबभमयरलवशसह",
        "Olck": "".join(map(chr, range(ord("ᱚ"), ord("ᱷ")))),
    }
    rng = Rng(0)
    words = {
        name: ["".join(rng.sample(letters, 6)) for _ in range(24)]
        for name, letters in alphabets.items()
    }
    for name in alphabets:
        assert len(set(words[name])) == 24
        (tmp_path / "data" / name).mkdir(parents=True)
        for index, word in enumerate(words[name][:20]):
            render_page(word, size=28 + index).save(tmp_path / f"data/{name}/{index}.png")
    model_path = tmp_path / "own.onnx"
    result = run_command("train", tmp_path / "data", "-o", model_path, "--steps", 150)
    assert "Held-out accuracy: 100.0% of 12 images" in result.stdout, result.stderr
    assert result.stdout.splitlines()[2].split() == ["Deva", "Latn", "Olck"]
    unseen = render_page(" ".join(words["Olck"][20:]), " ".join(words["Hindi"][20:]))
    assert ocr_plugins.identify(unseen, model=model_path).scripts.keys() == {"Olck", "Deva"}


def test_fine_tuning_does_not_overwrite_existing_file(tmp_path):
    (tmp_path / "own.onnx").write_text("mine")
    result = run_command("train", tmp_path, "-o", tmp_path / "own.onnx")
    assert (result.returncode, (tmp_path / "own.onnx").read_text()) == (1, "mine")
    assert "--overwrite" in result.stderr


def test_infinite_gradient_leaves_weights_finite():
    network = nn.Linear(1, 1, bias=False)

    def generate_losses(_rng):
        for scale in (1, 1, float("inf"), 1, 1):
            yield scale * network.weight.square().sum()

    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    fit_network(network, optimizer, generate_losses, TrainingSchedule("line", 5))
    assert network.weight.isfinite().all()


def test_exploding_gradient_restores_averaged_weights():
    network, history = nn.Linear(1, 1, bias=False), []

    def generate_losses(_rng):
        for step in range(200):
            if step == 100:
                network.weight.data.fill_(1e7)
            history.append(network.weight.item())
            yield network.weight.square().sum()

    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    fit_network(network, optimizer, generate_losses, TrainingSchedule("line", 200))
    assert abs(history[101]) < 1
    assert abs(network.weight.item()) < 1e-3


@pytest.mark.parametrize(
    ("network", "shape"),
    [(StripNetwork(5), (2, 32, 80, 1)), (DetectorNetwork(9), (1, 64, 96, 3))],
    ids=["script classifier", "detector"],
)
def test_exported_network_matches_torch_outputs(network, shape, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    inputs = normalize_pixels(torch.from_numpy(pixels))
    # The outputs barely depend on the input until the batch normalization statistics converge.
    for _ in range(60):
        network(inputs)
    (tmp_path / "own.onnx").write_bytes(export_onnx(network, [pixels]))
    actual = Network(tmp_path / "own.onnx")(pixels)
    expected = network.eval()(inputs).detach().numpy()
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.95


def test_replacing_resize_with_tile_preserves_outputs(tmp_path, monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)
    network = DetectorNetwork(9)
    (tile_path := tmp_path / "tiled.onnx").write_bytes(export_onnx(network, [pixels]))
    monkeypatch.setattr("ocr_plugins.training.export.replace_resize_with_tile", lambda _: None)
    (resize_path := tmp_path / "resized.onnx").write_bytes(export_onnx(network, [pixels]))
    assert b"Tile" in tile_path.read_bytes()
    assert np.array_equal(Network(tile_path)(pixels), Network(resize_path)(pixels))


@pytest.mark.parametrize(
    ("text", "expected_left_to_right"), [("Wim", "Wim"), ("कक्षा", "कक"), ("دار", "راد")]
)
def test_rendered_word_has_code_point_for_each_column(text, expected_left_to_right):
    script_name = {"W": "", "क": "Devanagari", "د": "Arabic"}[text[0]]
    font = FontFile(
        FONTS / f"NotoSans{script_name}-Regular.ttf", "noto sans", frozenset(text), True
    )
    [word] = render_words(font, [text], "Deva", Rng(0))
    assert len(word.code_points) == word.foreground.shape[1]
    assert list(dict.fromkeys(map(chr, word.code_points))) == list(
        dict.fromkeys(expected_left_to_right)
    )


def test_strip_loss_has_letter_gradient_only_at_labeled_letters():
    outputs = torch.zeros(1, len(LABELS) + LETTER_CLASS_COUNT, 3, requires_grad=True)
    targets = torch.tensor([[2, 2 + 65 * LETTER_CLASS_STRIDE, IGNORE_INDEX]])
    compute_strip_loss(outputs, targets).backward()
    label_gradients = outputs.grad[0, : len(LABELS)]
    letter_gradients = outputs.grad[0, len(LABELS) :]
    assert label_gradients.argmin(0)[:2].tolist() == [2, 2]
    assert letter_gradients[:, 1].argmin() == 65
    assert not letter_gradients[:, 0].any()
    assert not outputs.grad[..., 2].any()


def test_load_photos_accepts_common_formats_and_modes(tmp_path):
    for name, mode in (("IMG_1.JPG", "RGB"), ("two.jpeg", "L"), ("three.png", "RGBA")):
        Image.new(mode, (40, 30), "grey").save(tmp_path / name)
    (tmp_path / "._two.jpeg").write_bytes(b"what a Mac leaves beside a file")
    assert [photo.pixels.shape for photo in load_photos(tmp_path)] == [(30, 40, 3)] * 3


def test_load_photos_rejects_empty_directory(tmp_path):
    with pytest.raises(InputError, match="no images"):
        load_photos(tmp_path)


@pytest.mark.parametrize(
    ("name", "load_directory"),
    [("cut.jpg", load_photos), ("cut.ttf", lambda directory: list(find_fonts([directory])))],
)
def test_error_names_corrupt_training_file(name, load_directory, tmp_path):
    (tmp_path / name).write_bytes(b"\0\1\0\0 and no more")
    with pytest.raises(InputError, match=name):
        load_directory(tmp_path)
