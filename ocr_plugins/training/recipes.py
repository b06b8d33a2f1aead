"""The training recipe of each bundled model."""

import filecmp
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, starmap
from pathlib import Path

import torch
from torch import Tensor, nn

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.errors import OptionError
from ocr_plugins.execution.inference import MODEL_DIRECTORY
from ocr_plugins.scripts import LABELS, PAPER_SCRIPTS
from ocr_plugins.segmentation.detection.detector import OUTPUT_CHANNEL_COUNT
from ocr_plugins.tesseract.packs import PACK_SUFFIX
from ocr_plugins.training.block_classifier.dataset import (
    TRAINING_BLOCK_COUNT,
    generate_block_batches,
    render_blocks,
)
from ocr_plugins.training.block_classifier.network import BlockNetwork
from ocr_plugins.training.character_classifier.fitting import fit_character_classifier
from ocr_plugins.training.detector.dataset import augment_detector_batch, generate_detector_batches
from ocr_plugins.training.detector.loss import compute_detector_loss
from ocr_plugins.training.detector.network import DetectorNetwork
from ocr_plugins.training.export import export_onnx
from ocr_plugins.training.layout.fitting import collect_pages, train_layout_models
from ocr_plugins.training.loop import (
    TrainingSchedule,
    fit_image_network,
    load_weights,
    save_weights,
)
from ocr_plugins.training.output import check_output_path, write_atomically
from ocr_plugins.training.packs.bundled import PACK_NAMES, PackDataLoader, build_pack
from ocr_plugins.training.packs.stock import find_stock_packs
from ocr_plugins.training.replay import replay_batches
from ocr_plugins.training.rescoring.dataset import WordSources, collect_word_examples
from ocr_plugins.training.rescoring.fitting import fit_word_model
from ocr_plugins.training.script_classifier.dataset import (
    collect_false_detections,
    generate_strip_batches,
    load_real_words,
)
from ocr_plugins.training.script_classifier.loss import compute_strip_loss
from ocr_plugins.training.script_classifier.network import StripNetwork
from ocr_plugins.training.script_classifier.real_words import find_script_directories
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.documents.resources import Resources, prepare_resources
from ocr_plugins.training.synthesis.fonts import FontFile, find_fonts
from ocr_plugins.training.synthesis.photos import Scene, load_photos
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.synthesis.words import (
    WordCache,
    load_word_cache,
    render_word_cache,
    split_font_families,
)
from ocr_plugins.training.text_classifier.fitting import collect_examples, fit_ensemble
from ocr_plugins.training.word_index import load_word_index
from ocr_plugins.training.workers import Sample, stream_batches

log = logging.getLogger(__name__)

# Output files by `--models` choice.
MODEL_FILES = {
    "textmap": ["textmap.onnx", "textmap.npz"],  # fine-tuning starts from the `.npz` weights
    "scripts": ["scripts.onnx", "scripts.npz"],
    "blocks": ["blocks.onnx"],
    "characters": ["characters.npz"],
    "layout": ["layout.onnx", "layout_order.onnx"],
    "sifter": ["sifter.npz"],  # fitted to the outputs of the bundled networks; update those first
    "rescoring": ["rescoring.npz"],  # fitted to the outputs of all other bundled models
} | {pack: [pack + PACK_SUFFIX] for pack in PACK_NAMES}
_STEP_COUNTS = {
    "textmap": 38_000,
    "scripts": 12_000,
    "blocks": 1_500,
    "layout": 10_000,
    **dict.fromkeys(PACK_NAMES, 6_000),
    "eng": 20_000,
}
_DEFAULT_LEARNING_RATE = 3e-3
_BLOCK_LEARNING_RATE = 1e-2  # the block network is small enough to be stable at this rate
_FINE_TUNING_LEARNING_RATE = 6e-4  # low, so that a short run forgets little
# By network and device type: the batch size, and how often a rendered sample is used at most.
_REPLAY_SETTINGS = {
    "textmap": {"cpu": (16, 5), "cuda": (128, 14)},
    "scripts": {"cpu": (64, 1), "cuda": (256, 5)},
}
_GPU_FINE_TUNING_LEARNING_RATES = {"textmap": 1.7e-3, "scripts": 8e-4}  # for those larger batches
_WORDS_PER_SCRIPT = 30_000
_CHARACTER_SCENE_COUNT = 1_200
_MIN_SCENE_COUNT = 30  # fewer scenes may not contain both classes
_TEXT_CLASSIFIER_SCENE_COUNT = 2_200
_TEXT_CLASSIFIER_WORDS_PER_SCRIPT = 1_500  # it requires every script, but little letter variety
_RESCORING_PAGE_COUNT = 400
_CALIBRATION_BATCH_COUNT = 24  # for the activation ranges of quantization
_CALIBRATION_BATCH_SIZE = 32


@dataclass(frozen=True)
class TrainingSources:
    """The input directories; `train shipped --help` describes their contents."""

    fonts: Sequence[Path]
    backgrounds: Path | None = None
    masks: Path | None = None
    prose: Path | None = None
    words: Path | None = None
    pages: Sequence[Path] = ()
    layouts: Path | None = None

    def list_files(self) -> list[Path]:
        """Return all files in the directories. Raises `OptionError` if a directory is missing."""
        optional = (self.backgrounds, self.masks, self.prose, self.words, self.layouts)
        directories = [*self.fonts, *self.pages, *filter(None, optional)]
        for directory in directories:
            if not directory.is_dir():
                raise OptionError(f"the directory {directory} does not exist")
        return [
            path
            for directory in directories
            for path in sorted(directory.rglob("*"))
            if path.is_file()
        ]


@dataclass(frozen=True)
class Trainer:
    """Trains the bundled models from `sources` and writes them to `output_directory`."""

    output_directory: Path
    sources: TrainingSources
    effort: float = 1.0  # scales the step counts and the amount of data
    seed: int = 0
    hold_out_fonts: bool = False
    fine_tune: bool = False  # start from the bundled weights
    process_count: int = 1  # that render training data
    device: str = "cpu"  # on which the detector, the script classifier and the packs are trained
    time_limit_seconds: float | None = None  # for the steps of each network

    def train_models(self, models: Sequence[str], overwrite: bool = False) -> Iterator[Path]:
        """Train each of `models` (keys of `MODEL_FILES`) unless it is cached; yield its files.

        Raises:
            OutputError: An output file exists with other content, and `overwrite` is false.
        """
        for name in (name for model in models for name in MODEL_FILES[model]):
            cached, output = self.work_directory / name, self.output_directory / name
            if not (
                cached.exists() and output.exists() and filecmp.cmp(cached, output, shallow=False)
            ):
                check_output_path(output, overwrite)
        for model in models:
            if not all((self.work_directory / name).exists() for name in MODEL_FILES[model]):
                torch.manual_seed(self.seed)  # for weight initialization
                self._train_model(model)
            for name in MODEL_FILES[model]:
                write_atomically(
                    self.output_directory / name, (self.work_directory / name).read_bytes()
                )
                yield self.output_directory / name

    @cached_property
    def work_directory(self) -> Path:
        """The directory for the word cache and the checkpoints.

        Its name is a hash of the settings, the data and the code, so its content is never stale.
        """
        settings = (
            self.effort,
            self.seed,
            self.hold_out_fonts,
            self.fine_tune,
            self.device,
            self.time_limit_seconds,
        )
        digest = hashlib.sha256(repr(settings).encode())
        for path in (
            *self.sources.list_files(),
            *sorted([*find_stock_packs().values(), *MODEL_DIRECTORY.iterdir()]),
        ):
            digest.update(repr((path.name, path.stat().st_size, path.stat().st_mtime_ns)).encode())
        for path in sorted(Path(__file__).parents[1].rglob("*.py")):
            digest.update(path.read_bytes())
        return self.output_directory / f"work-{digest.hexdigest()[:12]}"

    @cached_property
    def word_cache(self) -> WordCache:
        """Words of every script in many fonts, rendered on first access."""
        return self._get_word_cache("words", _WORDS_PER_SCRIPT)

    def _get_word_cache(self, name: str, words_per_script: int) -> WordCache:
        if not (directory := self.work_directory / name).exists():
            count = round(words_per_script * self.effort**0.5)  # a short run still needs variety
            render_word_cache(
                directory,
                self._fonts,
                find_stock_packs(),
                count,
                self._create_rng("words"),
                self.process_count,
            )
        return load_word_cache(directory)

    def _train_model(self, model: str) -> None:
        recipes = {
            "textmap": self._train_detector,
            "scripts": self._train_script_classifier,
            "blocks": self._train_block_classifier,
            "characters": self._train_character_classifier,
            "sifter": self._train_text_classifier,
            "rescoring": self._train_word_model,
            "layout": self._train_layout_model,
        }
        if model in recipes:
            recipes[model]()
        else:
            self._train_pack(model)

    def _train_detector(self) -> None:
        replay = self._create_replay("textmap", partial(generate_detector_batches, self._assets))
        self._train_network(
            "textmap",
            DetectorNetwork(OUTPUT_CHANNEL_COUNT).to(self.device),
            lambda rng: starmap(augment_detector_batch, replay(rng)),
            compute_detector_loss,
        )

    def _train_script_classifier(self) -> None:
        words, process_count = self.sources.words, self.process_count
        real_words = load_real_words(words, process_count) if words else []
        rng = self._create_rng("false finds")  # the string is part of the seed
        false_detections = collect_false_detections(self._assets, rng, process_count)
        create_batches = partial(generate_strip_batches, self._assets, real_words, false_detections)
        replay = self._create_replay("scripts", create_batches)
        network = StripNetwork(len(LABELS)).to(self.device)
        self._train_network("scripts", network, replay, compute_strip_loss, LABELS)

    def _create_replay(
        self, name: str, create_batches: Callable[[Rng], Iterator[Sample]]
    ) -> Callable[[Rng], Iterator[tuple[Tensor, Tensor]]]:
        """Return a function that replays the samples of `create_batches` on the device."""
        device = torch.device(self.device)
        batch_size, reuse_count = _REPLAY_SETTINGS[name][device.type]
        return lambda rng: replay_batches(
            stream_batches(create_batches, rng, self.process_count), batch_size, reuse_count, device
        )

    def _train_block_classifier(self) -> None:
        count, words = (
            self._scale_count(TRAINING_BLOCK_COUNT),
            split_font_families(self.word_cache)[0],
        )
        blocks, labels = render_blocks(words, count, self._create_rng("blocks"))
        create_batches = partial(generate_block_batches, blocks, labels)
        network, loss = BlockNetwork(len(PAPER_SCRIPTS)), nn.CrossEntropyLoss()
        self._train_network(
            "blocks", network, create_batches, loss, PAPER_SCRIPTS, _BLOCK_LEARNING_RATE
        )

    def _train_character_classifier(self) -> None:
        scene_count = max(self._scale_count(_CHARACTER_SCENE_COUNT), _MIN_SCENE_COUNT)
        classifier = fit_character_classifier(
            self._assets, scene_count, self._create_rng("characters")
        )
        classifier.save(self.work_directory / "characters.npz")

    def _train_text_classifier(self) -> None:
        words = self._get_word_cache("few-words", _TEXT_CLASSIFIER_WORDS_PER_SCRIPT)
        assets = SceneAssets(words, *self._photos, self._document_directory)
        scene_count = max(self._scale_count(_TEXT_CLASSIFIER_SCENE_COUNT), _MIN_SCENE_COUNT)
        directories = find_script_directories(self.sources.words) if self.sources.words else ()
        word_paths = [
            item.path for _, directory in directories for item in find_inputs([directory], None)
        ]
        rng = self._create_rng("sifter")
        examples = collect_examples(assets, word_paths, scene_count, rng, self.process_count)
        fit_ensemble(examples).save(self.work_directory / "sifter.npz")

    def _train_word_model(self) -> None:
        if not self._document_directory:
            raise OptionError(
                "`rescoring` needs typeset pages: more fonts, and no `--hold-out-fonts`"
            )
        sources = WordSources(
            DocumentGenerator(self._document_directory),
            [photo.pixels.astype("uint8") for photo in self._photos[0]],
            load_word_index(self.sources.words) if self.sources.words else [],
            [*filter(None, [self.sources.masks]), *self.sources.pages],
        )
        page_count, rng = self._scale_count(_RESCORING_PAGE_COUNT), self._create_rng("rescoring")
        pages = collect_word_examples(sources, page_count, rng, self.process_count)
        fit_word_model(pages).save(self.work_directory / "rescoring.npz")

    def _train_layout_model(self) -> None:
        sources = collect_pages(
            self.sources.layouts,
            self._document_directory,
            self.effort,
            self.seed,
            self.process_count,
        )
        models = train_layout_models(sources, self._create_schedule("layout"))
        for name, model in zip(MODEL_FILES["layout"], models, strict=True):
            write_atomically(self.work_directory / name, model)

    def _train_pack(self, name: str) -> None:
        initial_path = MODEL_DIRECTORY / (name + PACK_SUFFIX) if self.fine_tune else None
        if initial_path and not initial_path.exists():
            initial_path = find_stock_packs(name)[name]
        data, schedule = self._pack_data_loader.load_data(name), self._create_schedule(name)
        pack = build_pack(data, initial_path, self.device, self.process_count, schedule)
        write_atomically(self.work_directory / (name + PACK_SUFFIX), pack.to_bytes())

    def _train_network(
        self,
        name: str,
        network: nn.Module,
        create_batches: Callable[[Rng], Iterator[Sample | tuple[Tensor, Tensor]]],
        compute_loss: Callable[[Tensor, Tensor], Tensor],
        labels: Sequence[str] = (),
        learning_rate: float = _DEFAULT_LEARNING_RATE,
    ) -> None:
        has_weights_file = (weights_name := f"{name}.npz") in MODEL_FILES[name]
        if self.fine_tune and has_weights_file:
            load_weights(network, MODEL_DIRECTORY / weights_name)
            is_on_cpu = self.device == "cpu"
            learning_rate = (
                _FINE_TUNING_LEARNING_RATE if is_on_cpu else _GPU_FINE_TUNING_LEARNING_RATES[name]
            )
        fit_image_network(
            network, create_batches, compute_loss, learning_rate, self._create_schedule(name)
        )
        batch_count = self._scale_count(_CALIBRATION_BATCH_COUNT)
        batches = islice(create_batches(self._create_rng("calibration")), batch_count)
        examples = [
            torch.as_tensor(pixels)[-_CALIBRATION_BATCH_SIZE:].cpu().numpy()
            for pixels, _ in batches
        ]
        model = export_onnx(network.cpu(), examples, labels)
        write_atomically(self.work_directory / f"{name}.onnx", model)
        if has_weights_file:
            save_weights(network.half(), self.work_directory / weights_name)

    @cached_property
    def _fonts(self) -> list[FontFile]:
        return list(find_fonts(self.sources.fonts))

    @cached_property
    def _pack_data_loader(self) -> PackDataLoader:
        sources = self.sources
        return PackDataLoader(self._fonts, sources.prose, sources.words, sources.pages)

    @cached_property
    def _photos(self) -> tuple[list[Scene], list[Scene]]:
        """The backgrounds and the annotated photos."""
        backgrounds, masks = self.sources.backgrounds, self.sources.masks
        return load_photos(backgrounds) if backgrounds else [], load_photos(masks) if masks else []

    @cached_property
    def _document_directory(self) -> Path | None:
        """The resources of typeset pages, or `None` if no such pages can or may be generated."""
        if self.hold_out_fonts:  # the page generator has its own split of the font families
            return None
        directory, sources = self.work_directory / "documents", self.sources
        if not (directory / "fonts.json").exists():
            prepare_resources(
                directory, self._fonts, sources.prose, sources.backgrounds, find_stock_packs()
            )
        try:
            Resources(directory, "train")
        except OptionError as error:
            log.warning("training without typeset pages: %s", error)
            return None
        return directory

    @cached_property
    def _assets(self) -> SceneAssets:
        words = split_font_families(self.word_cache)[0] if self.hold_out_fonts else self.word_cache
        return SceneAssets(words, *self._photos, self._document_directory)

    def _create_schedule(self, name: str) -> TrainingSchedule:
        checkpoint_path = self.work_directory / f"{name}-checkpoint.npz"
        step_count = self._scale_count(_STEP_COUNTS[name])
        return TrainingSchedule(
            name, step_count, self.seed, checkpoint_path, time_limit_seconds=self.time_limit_seconds
        )

    def _create_rng(self, stream_name: str) -> Rng:
        return Rng(f"{self.seed} {stream_name}")

    def _scale_count(self, count: int) -> int:
        """Scale `count` by `effort`; batch normalization and shuffling require at least 2."""
        return max(round(count * self.effort), 2)
