"""The pipeline as an OCRmyPDF engine."""

import json
import logging
from collections import Counter
from pathlib import Path

import pikepdf
from ocrmypdf import OcrEngine, OcrOptions, OrientationConfidence, languages
from PIL import Image

from ocr_plugins import __version__
from ocr_plugins.errors import LimitError, PageTimeoutError
from ocr_plugins.formats import render
from ocr_plugins.options import LAYOUT_BY_PSM
from ocr_plugins.reader import Reader
from ocr_plugins.results import Document, Page
from ocr_plugins.tesseract.packs import find_installed_packs

log = logging.getLogger("ocrmypdf.ocr_plugins")
_MAX_ORIENTATION_CONFIDENCE = 30.0  # on Tesseract's scale, where 15 is confident
# Pages may be read in other processes, so each leaves its statistics in OCRmyPDF's work directory.
LETTER_COUNTS_SUFFIX = ".letter-counts.json"


class AutoEngine(OcrEngine):
    """The engine for `-l auto`. OCRmyPDF documents the methods."""

    @staticmethod
    def version() -> str:
        return __version__

    @staticmethod
    def creator_tag(options: OcrOptions) -> str:
        return f"ocr-plugins {__version__} + Tesseract OCR"

    def __str__(self) -> str:
        return f"ocr-plugins {__version__}"

    @staticmethod
    def languages(options: OcrOptions) -> set[str]:
        return {"auto", *find_installed_packs()}

    @staticmethod
    def get_orientation(input_file: Path, options: OcrOptions) -> OrientationConfidence:
        angle, confidence = _measure_angle(input_file, options)
        return OrientationConfidence(round(angle / 90) % 4 * 90, confidence)

    @staticmethod
    def get_deskew(input_file: Path, options: OcrOptions) -> float:
        return (_measure_angle(input_file, options)[0] + 45) % 90 - 45

    @staticmethod
    def generate_hocr(
        input_file: Path, output_hocr: Path, output_text: Path, options: OcrOptions
    ) -> None:
        _generate_output(input_file, "hocr", output_hocr, output_text, options)

    @staticmethod
    def generate_pdf(
        input_file: Path, output_pdf: Path, output_text: Path, options: OcrOptions
    ) -> None:
        _generate_output(input_file, "pdf", output_pdf, output_text, options)


def clean(image: Image.Image) -> Image.Image:
    """Return `image` cleaned for the stock engine, under `--ocr-plugins-clean`."""
    return Reader(jobs=1, timeout=0).clean(image)


def set_document_language(pdf_path: Path, work_directory: Path) -> Path:
    """Return the path of a copy of `pdf_path` whose `/Lang` is the language with the most letters.

    Returns `pdf_path` itself if it has a `/Lang`, or if the main pack has no language tag.

    Args:
        pdf_path: The finished PDF.
        work_directory: OCRmyPDF's temporary directory, which has the letter counts of each page.
    """
    letter_counts = Counter[str]()
    for path in sorted(work_directory.glob(f"*{LETTER_COUNTS_SUFFIX}")):
        letter_counts.update(json.loads(path.read_bytes()))
    if not letter_counts.total():
        return pdf_path
    # OCRmyPDF 17.4 has only the second function.
    get_language_tag = getattr(languages, "bcp47_from_tesseract", languages.iso_639_2_from_3)
    language_tag = get_language_tag(letter_counts.most_common(1)[0][0])
    with pikepdf.open(pdf_path) as pdf:
        if not language_tag or "/Lang" in pdf.Root:
            return pdf_path
        pdf.Root.Lang = pikepdf.String(language_tag)
        output_path = work_directory / f"{pdf_path.stem}.language.pdf"
        pdf.save(
            output_path,
            linearize=pdf.is_linearized,
            compress_streams=False,
            stream_decode_level=pikepdf.StreamDecodeLevel.none,
            fix_metadata_version=False,
        )
    return output_path


def _count_letters_by_pack(document: Document) -> Counter[str]:
    return Counter(
        word.lang
        for word in document.words
        if word.lang
        for character in word.text
        if character.isalpha()
    )


def _create_reader(options: OcrOptions, timeout: float) -> Reader:
    files = {
        "user_words_file": options.tesseract.user_words,
        "user_patterns_file": options.tesseract.user_patterns,
    }
    variables = {name: str(path) for name, path in files.items() if path}
    layout = LAYOUT_BY_PSM.get(options.tesseract.pagesegmode, "page")
    return Reader(skip_missing=True, jobs=1, timeout=timeout, variables=variables, layout=layout)


def _measure_angle(input_file: Path, options: OcrOptions) -> tuple[float, float]:
    """Return the text angle in degrees clockwise, and a confidence of 1 per aligned body height."""
    try:
        page = next(_create_reader(options, options.tesseract.non_ocr_timeout).route(input_file))
    except PageTimeoutError, LimitError:
        return 0.0, 0.0
    tracks = [line.strip.track for line in page.routing.lines]
    votes = sum(
        track.length / track.height * (1 if page.flattening.is_aligned(track.angle) else -1)
        for track in tracks
    )
    return page.angle, min(max(votes, 0.0), _MAX_ORIENTATION_CONFIDENCE)


def _generate_output(
    input_file: Path, format: str, output: Path, output_text: Path, options: OcrOptions
) -> None:
    try:
        if not options.tesseract.timeout:  # OCRmyPDF's convention for skipping OCR
            raise PageTimeoutError(0)
        document = _create_reader(options, options.tesseract.timeout).read(input_file)
        text = document.text
    except (PageTimeoutError, LimitError) as error:
        if options.tesseract.timeout:
            log.warning("skipping OCR of this page: %s", error)
        with Image.open(input_file) as image:
            document = Document((Page(1, *image.size, image.info["dpi"], 0, ()),))
        text = "[skipped page]"
    output.write_bytes(render(document, format, input_file.name))
    output_text.write_text(text, "utf-8")
    output_text.with_suffix(LETTER_COUNTS_SUFFIX).write_text(
        json.dumps(_count_letters_by_pack(document))
    )
