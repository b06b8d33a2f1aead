"""Assembling the data of each bundled pack, and training it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ocr_plugins.errors import OptionError
from ocr_plugins.training.loop import TrainingSchedule
from ocr_plugins.training.packs import latin_text
from ocr_plugins.training.packs.architecture import create_pack
from ocr_plugins.training.packs.ctc import add_missing_characters
from ocr_plugins.training.packs.dawg import replace_dawgs
from ocr_plugins.training.packs.generators import (
    LATIN_SPECIMEN,
    LatinGenerator,
    ScriptGenerator,
    select_typefaces,
)
from ocr_plugins.training.packs.lines import DEFAULT_MARGIN_WEIGHTS, LATIN_MARGIN_WEIGHTS
from ocr_plugins.training.packs.real_lines import load_real_lines, load_sign_words
from ocr_plugins.training.packs.recipes import RECIPES
from ocr_plugins.training.packs.script_text import ScriptCorpus
from ocr_plugins.training.packs.stock import find_stock_packs
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.trainer import LineSource, TrainerConfig, train_pack
from ocr_plugins.training.packs.typefaces import Typeface, TypefaceSampler, group_fonts
from ocr_plugins.training.synthesis.fonts import FontFile

PACK_NAMES = ("eng", *RECIPES)
_LATIN_HEIGHT, _LATIN_STRIDE = 36, 4  # pixels
_SPECIAL_FAMILIES = ("dseg7", "symbola")
# By device and by whether a pack is continued, in which case the learning rate is relative.
_BATCH_COLUMNS_AND_RATES = {
    ("cpu", False): (12_000, 1.5e-3),
    ("cuda", False): (100_000, 3e-3),
    ("cpu", True): (2_400, 8e-3),
    ("cuda", True): (100_000, 8e-3),
}


@dataclass(frozen=True)
class PackData:
    """Everything that one pack is trained from."""

    characters: frozenset[str]
    height: int
    stride: int
    source: LineSource
    dawg_words: Sequence[str]


@dataclass(frozen=True)
class PackDataLoader:
    """Loads training data from `fonts` and the directories given to `train shipped`."""

    fonts: Sequence[FontFile]
    prose_directory: Path | None = None
    sign_word_directory: Path | None = None
    page_directories: Sequence[Path] = ()

    def load_data(self, name: str) -> PackData:
        """Load the data of the pack `name`, one of `PACK_NAMES`."""
        return self._load_latin_data() if name == "eng" else self._load_script_data(name)

    def _load_latin_data(self) -> PackData:
        corpus = latin_text.LatinCorpus.load(find_stock_packs("eng"), self.prose_directory)
        special = TypefaceSampler(t for t in self._typefaces if t.family in _SPECIAL_FAMILIES)
        generator = LatinGenerator(corpus, self._latin_typefaces, special)
        real = [load_sign_words(self.sign_word_directory)] if self.sign_word_directory else []
        source = LineSource(generator.generate_line, real, LATIN_MARGIN_WEIGHTS, (0.75, 1.2), 0.45)
        words = latin_text.list_dawg_words()
        return PackData(latin_text.CHARACTERS, _LATIN_HEIGHT, _LATIN_STRIDE, source, words)

    def _load_script_data(self, name: str) -> PackData:
        recipe, packs = RECIPES[name], find_stock_packs(name)
        typefaces = self._select_typefaces(recipe.specimen, packs[name], recipe.body_height_ems)
        corpus = ScriptCorpus.load(recipe, packs, self.prose_directory)
        generator = ScriptGenerator(corpus, typefaces, self._latin_typefaces)
        real = [load_real_lines(path, recipe, packs[name]) for path in self.page_directories]
        source = LineSource(generator.generate_line, real, DEFAULT_MARGIN_WEIGHTS, (0.92, 1.2), 1)
        words = corpus.list_dawg_words()
        return PackData(corpus.characters, recipe.height, recipe.stride, source, words)

    @cached_property
    def _typefaces(self) -> list[Typeface]:
        return group_fonts(self.fonts)

    @cached_property
    def _latin_typefaces(self) -> TypefaceSampler:
        return self._select_typefaces(LATIN_SPECIMEN, find_stock_packs("eng")["eng"], None)

    def _select_typefaces(
        self, specimen: str, pack_path: Path, body_height_ems: float | None
    ) -> TypefaceSampler:
        typefaces = [t for t in self._typefaces if not t.family.startswith("dseg")]
        typefaces = list(select_typefaces(typefaces, specimen, pack_path, body_height_ems))
        if not typefaces:
            raise OptionError(f"training needs a font that can render {specimen}")
        return TypefaceSampler(typefaces)


def train_network(
    data: PackData,
    initial_path: Path | None,
    device: str,
    worker_count: int,
    schedule: TrainingSchedule,
) -> Pack:
    """Train a pack on `data`, from the pack at `initial_path` or else from random weights.

    `device` is `cpu` or `cuda`; `worker_count` processes generate the lines.
    """
    if initial_path:
        pack = add_missing_characters(Pack.load(initial_path), data.characters)
    else:
        pack = create_pack(data.characters, data.height, data.stride)
    is_continued = initial_path is not None
    batch_columns, learning_rate = _BATCH_COLUMNS_AND_RATES[device, is_continued]
    config = TrainerConfig(device, worker_count, batch_columns, learning_rate, is_continued)
    train_pack(pack, data.source, config, schedule)
    return pack


def build_pack(
    data: PackData,
    initial_path: Path | None,
    device: str,
    worker_count: int,
    schedule: TrainingSchedule,
) -> Pack:
    """Run `train_network` with these arguments, and add the DAWGs of `data`."""
    pack = train_network(data, initial_path, device, worker_count, schedule)
    return replace_dawgs(pack, data.dawg_words)
