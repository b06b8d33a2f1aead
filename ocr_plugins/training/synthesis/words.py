"""An on-disk cache of words rendered in many fonts, from which lines are assembled quickly."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import regex
from PIL import Image, ImageDraw, ImageFont

from ocr_plugins.errors import OptionError
from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.scripts import (
    DIGITS,
    LABELS,
    NOT_TEXT,
    PAPER_SCRIPTS,
    PUNCTUATION,
    UNKNOWN,
    UPSIDE_DOWN,
)
from ocr_plugins.training.synthesis.fonts import FontFile
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.text import sample_texts
from ocr_plugins.training.workers import map_in_processes

log = logging.getLogger(__name__)

EM_PIXELS = 40
_CANVAS_HEIGHT_PIXELS = 4 * EM_PIXELS  # fits the tallest stacks of Nastaliq and Tibetan
_BASELINE_ROW = round(2.5 * EM_PIXELS)
_MAX_FONTS_PER_FAMILY = 6  # further weights of one family add little variation
_COMPLEX_SCRIPTS = {*PAPER_SCRIPTS[1:], "Khmr", "Mymr", "Tibt", "Sinh"}  # require glyph shaping
# Word count of each label, as a multiple of `words_per_script`.
_WORD_COUNT_FACTORS = dict.fromkeys(PAPER_SCRIPTS, 1.0) | {"Latn": 3.0, DIGITS: 0.6, NOT_TEXT: 0.1}
_DEFAULT_WORD_COUNT_FACTOR = 0.3
_MIN_WORDS_PER_LABEL = 40
_MIN_WORDS_PER_FONT = 8
_COVERAGE_SAMPLE_WORD_COUNT = 300
_DEFAULT_MIN_COVERAGE_FRACTION = 0.45
# These labels span several Unicode blocks, of which a single font covers few.
_MIN_COVERAGE_FRACTIONS = {UNKNOWN: 0.02, NOT_TEXT: 0.1}
_HELD_OUT_FAMILY_FRACTION = 0.3  # the train/test ratio of Mallappa et al.
_LETTER_SPACING_PROBABILITY = 0.25  # for numbers and for Latin words that are not lowercase
_LETTER_SPACING_RANGE_EMS = (0.05, 0.7)


@dataclass(frozen=True)
class RenderedWord:
    """A word image, cropped to its bounding box."""

    foreground: Pixels  # uint8 (height, width), 255 on text
    top: int  # offset of the first row from the baseline in pixels, negative above it
    code_points: Ints  # (width,): first code point of the grapheme cluster at each column


FontWords = list[RenderedWord]  # the words of one font
WordCache = dict[str, dict[str, list[FontWords]]]  # by label, then by font family


def render_word_cache(
    directory: Path,
    fonts: Sequence[FontFile],
    pack_paths: dict[str, Path],
    words_per_script: int,
    rng: Rng,
    process_count: int = 1,
) -> None:
    """Create `directory` atomically, with one `.npz` file of rendered words per label.

    Args:
        directory: The cache directory, for `load_word_cache`.
        fonts: Candidate fonts; each label uses those that cover its text.
        pack_paths: Traineddata files by pack name, which supply the word lists.
        words_per_script: Approximate word count of each of `PAPER_SCRIPTS` except Latin.
        rng: The random number generator.
        process_count: The number of labels that are rendered at the same time.
    """
    temporary_directory = directory.with_suffix(".partial")
    temporary_directory.mkdir(parents=True, exist_ok=True)
    seed = rng.getrandbits(64)

    def render_label(label: str) -> None:
        label_rng = Rng(f"{seed} {label}")
        log.info("rendering words for the label %s", label)
        factor = _WORD_COUNT_FACTORS.get(label, _DEFAULT_WORD_COUNT_FACTOR)
        word_count = max(round(words_per_script * factor), _MIN_WORDS_PER_LABEL)
        texts = sample_texts(label, pack_paths, word_count, label_rng)
        _write_label_file(label, texts, fonts, temporary_directory, label_rng)

    map_in_processes(
        render_label, [label for label in LABELS if label != UPSIDE_DOWN], process_count
    )
    required_labels = ("Latn", DIGITS, PUNCTUATION)
    if not all((temporary_directory / f"{label}.npz").exists() for label in required_labels):
        raise OptionError(
            "training requires a font with Latin letters in `--fonts`, and the pack eng"
        )
    temporary_directory.rename(directory)


def load_word_cache(directory: Path) -> WordCache:
    """Load the words that `render_word_cache` wrote to `directory`."""
    cache: WordCache = {}
    for path in sorted(directory.glob("*.npz")):
        with np.load(path) as arrays:
            pixels, families, records = arrays["ink"], arrays["families"].tolist(), arrays["rows"]
            all_code_points = arrays["letters"]
        words_by_font: dict[int, FontWords] = defaultdict(list)
        images = np.split(pixels, np.cumsum(records[:-1, 1] * records[:-1, 2]))
        word_code_points = np.split(all_code_points, np.cumsum(records[:-1, 2]))
        for (font_index, height, _, top), image, code_points in zip(
            records.tolist(), images, word_code_points, strict=True
        ):
            words_by_font[font_index].append(
                RenderedWord(image.reshape(height, -1), top, code_points)
            )
        for font_index, words in words_by_font.items():
            cache.setdefault(path.stem, {}).setdefault(families[font_index], []).append(words)
    return cache


def split_font_families(cache: WordCache) -> tuple[WordCache, WordCache]:
    """Split the font families of each of `PAPER_SCRIPTS` into 70% training and 30% held out.

    The split is deterministic. The other labels of `cache` appear whole in both results.
    """
    training, held_out = dict(cache), dict(cache)
    for script in PAPER_SCRIPTS:
        families = cache.get(script, {})
        held_out_count = round(_HELD_OUT_FAMILY_FRACTION * len(families))
        if names := Rng(script).sample(sorted(families), held_out_count):
            held_out[script] = {name: families[name] for name in names}
            training[script] = {
                name: fonts for name, fonts in families.items() if name not in names
            }
    return training, held_out


def _write_label_file(
    label: str, texts: Sequence[str], fonts: Sequence[FontFile], directory: Path, rng: Rng
) -> None:
    """Render about `len(texts)` words, divided equally among the families that cover `texts`."""
    families = _select_families(label, texts, fonts, rng)
    records, images, code_points = [], [], []  # a record is (font index, height, width, top)
    family_names: list[str] = []
    for family, family_fonts in families.items():
        for font in family_fonts:
            supported_texts = [text for text in texts if font.supports_text(text)]
            word_count = max(len(texts) // len(families) // len(family_fonts), _MIN_WORDS_PER_FONT)
            for word in render_words(font, rng.choices(supported_texts, k=word_count), label, rng):
                records.append((len(family_names), *word.foreground.shape, word.top))
                images.append(word.foreground.ravel())
                code_points.append(word.code_points)
            family_names.append(family)
    if images:
        np.savez(
            directory / f"{label}.npz",
            rows=records,
            families=family_names,
            ink=np.concatenate(images),
            letters=np.concatenate(code_points),
        )


def _select_families(
    label: str, texts: Sequence[str], fonts: Sequence[FontFile], rng: Rng
) -> dict[str, list[FontFile]]:
    sample = texts[:_COVERAGE_SAMPLE_WORD_COUNT]
    min_count = _MIN_COVERAGE_FRACTIONS.get(label, _DEFAULT_MIN_COVERAGE_FRACTION) * len(sample)
    families = defaultdict(list)
    for font in fonts:
        can_shape = font.has_gsub or label not in _COMPLEX_SCRIPTS
        if can_shape and sum(map(font.supports_text, sample)) > min_count:
            families[font.path.stem if label == UNKNOWN else font.family].append(font)
    return {
        family: rng.sample(family_fonts, min(len(family_fonts), _MAX_FONTS_PER_FAMILY))
        for family, family_fonts in families.items()
    }


def render_words(
    font_file: FontFile, texts: Sequence[str], label: str, rng: Rng
) -> Iterator[RenderedWord]:
    """Render `texts` in `font_file` at `EM_PIXELS`, skipping those that produce no pixel.

    `label` determines whether letter spacing may be applied.
    """
    font = ImageFont.truetype(font_file.path, EM_PIXELS)
    for text in texts:
        canvas = Image.new("L", (2 * EM_PIXELS * (len(text) + 1), _CANVAS_HEIGHT_PIXELS))
        draw = ImageDraw.Draw(canvas)
        is_spaced = (
            label in ("Latn", DIGITS)
            and not text.islower()
            and rng.bernoulli(_LETTER_SPACING_PROBABILITY)
        )
        x, spacing = float(EM_PIXELS), rng.uniform(*_LETTER_SPACING_RANGE_EMS) * EM_PIXELS
        for segment in text if is_spaced else [text]:
            draw.text((round(x), _BASELINE_ROW), segment, fill=255, font=font, anchor="ls")
            x += font.getlength(segment) + spacing if is_spaced else 0
        if box := canvas.getbbox():
            foreground = np.asarray(canvas.crop(box))
            code_points = _map_columns_to_code_points(
                text, font, spacing * is_spaced, foreground.shape[1]
            )
            yield RenderedWord(foreground, box[1] - _BASELINE_ROW, code_points)


def _map_columns_to_code_points(
    text: str, font: ImageFont.FreeTypeFont, spacing: float, width: int
) -> Ints:
    """Return the first code point of the grapheme cluster at each column, as int32 (`width`,)."""
    clusters = regex.findall(r"\X", text)
    ends = np.array(
        [font.getlength(prefix) + spacing * len(prefix) for prefix in accumulate(clusters)]
    )
    positions = np.linspace(0, ends[-1] - spacing, width, endpoint=False) + spacing / 2
    cluster_code_points = np.array([ord(cluster[0]) for cluster in clusters], np.int32)
    code_points = cluster_code_points[np.searchsorted(ends[:-1], positions)]
    return code_points[::-1] if unicodedata.bidirectional(text[0]) in ("R", "AL") else code_points
