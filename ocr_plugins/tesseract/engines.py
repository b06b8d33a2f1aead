"""A bounded pool of Tesseract engines, each with one pack loaded, shared by all threads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tesserocr

from ocr_plugins.errors import DamagedPackError, OptionError
from ocr_plugins.execution.threads import create_fork_safe_lock, get_core_count
from ocr_plugins.files import FileSignature, get_file_signature
from ocr_plugins.imaging.arrays import Pixels

# Enough for a page in all the Indian scripts, and two packs for each thread that reads.
_MAX_IDLE_ENGINE_COUNT = 12 + 2 * min(get_core_count(None), 8)
_SOURCE_DPI = 300  # irrelevant for one line, but Tesseract warns without it
_WORD_LEVEL = "5"  # in the TSV output
_CONFIDENCE_PER_CERTAINTY = 5  # of a symbol, whose confidence is 100 at certainty 0
_WORD_LIST_VARIABLES = ("user_words_file", "user_patterns_file")
_DEFAULT_VARIABLES = {
    "tessedit_do_invert": "0",  # polarity is known
    "tessedit_load_sublangs": "",  # or every word would be read by a second pack too
    "debug_file": os.devnull,
    # The LSTM reads the gray pixels, but Tesseract first traces the black ones, in an eighth of its
    # time. These select the rarest intensity as the threshold: 0, which no input pixel has.
    "thresholding_method": "1",
    "thresholding_score_fraction": "1",
    "thresholding_tile_size": "200",  # inches
}


class RawWord(NamedTuple):
    """A word as Tesseract returns it, with its column bounds in the recognized image."""

    text: str
    left: int
    right: int
    confidence: float  # 0 to 100
    is_in_dictionary: bool = False
    # Of each character, on Tesseract's logarithmic scale: 0 is certain, and lower is less so.
    # `confidence` gives only the minimum, and includes the spaces around the word.
    certainties: tuple[float, ...] = ()


type _WordDetails = tuple[bool, tuple[float, ...]]  # the last two fields of `RawWord`


class _EngineKey(NamedTuple):
    pack: Path
    variables: tuple[tuple[str, str], ...]
    file_signatures: tuple[FileSignature | None, ...]  # of the files that an engine loads


_idle_engines: list[tuple[_EngineKey, tesserocr.PyTessBaseAPI]] = []
_lock = create_fork_safe_lock()


def recognize_line(pixels: Pixels, pack: Path, variables: Mapping[str, str]) -> list[RawWord]:
    """Return the words of one line in logical order.

    Args:
        pixels: uint8 (rows, columns), dark on white.
        pack: The traineddata file.
        variables: Tesseract's variables.
    """
    files = (pack, *get_word_list_paths(variables))
    key = _EngineKey(pack, tuple(sorted(variables.items())), tuple(map(get_file_signature, files)))
    with _borrow_engine(key) as engine:
        height, width = pixels.shape
        engine.SetImageBytes(np.maximum(pixels, 1).tobytes(), width, height, 1, width)
        engine.SetSourceResolution(_SOURCE_DPI)
        engine.Recognize()
        # tesserocr's iterators return right-to-left words reversed; the TSV output is correct.
        return _parse_words(engine.GetTSVText(0), engine.GetUTF8Text(), _iterate_details(engine))


def get_word_list_paths(variables: Mapping[str, str]) -> list[Path]:
    """Return the user word and pattern files that Tesseract's `variables` name."""
    return [Path(variables[name]) for name in _WORD_LIST_VARIABLES if variables.get(name)]


def compute_mean_confidence(words: Sequence[RawWord]) -> float:
    """Return the mean confidence of `words`, weighted by length; 0 if there are none."""
    letter_count = sum(len(word.text) for word in words)
    return sum(word.confidence * len(word.text) for word in words) / max(letter_count, 1)


@cache
def is_tesseract_variable(name: str) -> bool:
    """Return whether Tesseract has a variable called `name`."""
    with tesserocr.PyTessBaseAPI(init=False) as engine:
        engine.InitForAnalysePage()
        return engine.GetVariableAsString(name) is not None


def _iterate_details(engine: tesserocr.PyTessBaseAPI) -> Iterator[_WordDetails]:
    """Yield the details of each word of `engine`'s result, in the order of the TSV rows."""
    word, symbol, iterator = tesserocr.RIL.WORD, tesserocr.RIL.SYMBOL, engine.GetIterator()
    has_next = iterator is not None
    while has_next:
        if iterator.Empty(word):
            has_next = iterator.Next(word)
            continue
        is_in_dictionary, certainties = iterator.WordIsFromDictionary(), list[float]()
        while has_next and not (certainties and iterator.IsAtBeginningOf(word)):
            certainties.append((iterator.Confidence(symbol) - 100) / _CONFIDENCE_PER_CERTAINTY)
            has_next = iterator.Next(symbol)
        yield is_in_dictionary, tuple(certainties)


def _parse_words(table: str, text: str, details: Iterator[_WordDetails]) -> list[RawWord]:
    """Parse the TSV `table`, which splits unspaced scripts at every character, with `text`'s spaces."""
    words = list[RawWord]()
    for row in filter(None, table.split("\n")):
        level, *_, left, _, width, _, confidence, word_text = row.split("\t")
        if level != _WORD_LEVEL:
            continue
        bounds, detail = (int(left), int(left) + int(width)), next(details, (False, ()))
        if word_text := word_text.strip():
            word = RawWord(word_text, *bounds, float(confidence), *detail)
            # The text also lacks the last space of a right-to-left line, which is real.
            if words and text.startswith(word_text) and word.left >= words[-1].left:
                word = merge_words(words.pop(), word)
            text = text.partition(word_text)[2]
            words.append(word)
    return words


def merge_words(first: RawWord, second: RawWord) -> RawWord:
    """Return the adjacent words `first` and `second` as one."""
    right, confidence = max(first.right, second.right), compute_mean_confidence([first, second])
    certainties = first.certainties + second.certainties
    return RawWord(first.text + second.text, first.left, right, confidence, False, certainties)


@contextmanager
def _borrow_engine(key: _EngineKey) -> Iterator[tesserocr.PyTessBaseAPI]:
    with _lock:
        index = next((index for index, (idle, _) in enumerate(_idle_engines) if idle == key), None)
        engine = None if index is None else _idle_engines.pop(index)[1]
    engine = engine or _create_engine(key.pack, dict(key.variables))
    yield engine
    with _lock:
        _idle_engines.insert(0, (key, engine))
        del _idle_engines[_MAX_IDLE_ENGINE_COUNT:]


def _create_engine(pack: Path, variables: dict[str, str]) -> tesserocr.PyTessBaseAPI:
    for name, value in variables.items():
        if not is_tesseract_variable(name):
            raise OptionError(f"Tesseract has no variable named {name}")
        if name in _WORD_LIST_VARIABLES and value and not os.path.isfile(value):
            raise OptionError(f"there is no file {value}, which {name} names")
    try:
        return tesserocr.PyTessBaseAPI(
            path=str(pack.parent),
            lang=pack.stem,
            psm=tesserocr.PSM.RAW_LINE,
            oem=tesserocr.OEM.LSTM_ONLY,
            # Without the last variable, the text has a space after every Chinese character.
            variables=_DEFAULT_VARIABLES | variables | {"preserve_interword_spaces": "1"},
        )
    except RuntimeError as error:
        raise DamagedPackError(
            f"the pack {pack} is damaged or has no LSTM model; "
            f"`ocr-plugins packs install {pack.stem} --overwrite` fetches it again"
        ) from error
