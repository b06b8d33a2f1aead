"""Writing accepted lines as the images and texts that `train pack` takes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from PIL import Image

from ocr_plugins.batch.stored_results import StoredResult
from ocr_plugins.formats.json import replace_words
from ocr_plugins.results import Line, Page
from ocr_plugins.review.line_geometry import compute_crop, extract_crop
from ocr_plugins.scripts import SCRIPTS


@dataclass
class TrainingSet:
    """The accepted lines of one script. `pack_counts` has the word count of each pack."""

    directory: Path
    line_count: int = 0
    pack_counts: Counter[str] = field(default_factory=Counter)


def write_training_lines(
    result: StoredResult, page: Page, directory: Path, training_sets: dict[str, TrainingSet]
) -> None:
    """Write the accepted lines of `page` under `directory`, and add them to `training_sets`.

    Raises:
        InputError: If the source image of `result` is missing or has changed.
    """
    [image] = result.load_images(page)
    for script, line in _list_accepted_runs(page):
        training_set = training_sets.setdefault(script, TrainingSet(directory / script))
        training_set.directory.mkdir(exist_ok=True)
        training_set.line_count += 1
        training_set.pack_counts.update(
            word.lang for word in line.words if word.lang and word.script == script
        )
        crop = compute_crop([word.box for word in line.words], line.angle)
        path = training_set.directory / f"{training_set.line_count}.png"
        Image.fromarray(extract_crop(image, (page.width, page.height), crop)).save(path)
        path.with_suffix(".gt.txt").write_text(line.text, encoding="utf-8")


def _list_accepted_runs(page: Page) -> Iterator[tuple[str, Line]]:
    """Yield each script run in each cell of the accepted lines, with its script.

    Digits and symbols join the preceding run. Cells without any letter count as Latin, whose pack
    reads digits.
    """
    for line in page.lines:
        words = [word for word in line.words if word.text and line.accepted]
        for _, group in groupby(words, lambda word: word.column):
            cell = list(group)
            script = next((word.script for word in cell if word.script in SCRIPTS), "Latn")
            scripts = [script := word.script if word.script in SCRIPTS else script for word in cell]
            for script, run in groupby(zip(scripts, cell, strict=True), lambda pair: pair[0]):
                yield script, replace_words(line, [word for _, word in run])
