"""Real training lines: strips cut by the pipeline, with their transcriptions."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.errors import InputError
from ocr_plugins.evaluation.ground_truth import find_ground_truth, load_ground_truth
from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options
from ocr_plugins.reader import Reader
from ocr_plugins.segmentation.default_method import segment_page
from ocr_plugins.stages import Strip
from ocr_plugins.training.packs.alignment import align_lines
from ocr_plugins.training.packs.evaluation import recognize_lines
from ocr_plugins.training.packs.lines import LabeledStrip

log = logging.getLogger(__name__)
_SINGLE_LINE_OPTIONS = Options(layout="line", jobs=1)
# The total length of other lines in an image of one line, as a fraction of that line's length.
_MAX_FRAGMENT_FRACTION = 0.3


@dataclass(frozen=True)
class TranscribedImage:
    """An image's transcription and lines. The lines are unlabeled unless there is only one."""

    path: Path
    text: str
    lines: Sequence[LabeledStrip]

    def label_lines(self, pack_path: Path) -> list[LabeledStrip]:
        """Return the lines that align with `text` when read by the pack at `pack_path`."""
        if all(line.text for line in self.lines):
            return list(self.lines)
        labels = align_lines(recognize_lines(self.lines, pack_path), self.text)
        pairs = zip(self.lines, labels, strict=True)
        return [replace(line, text=label) for line, label in pairs if label]


def find_transcriptions(directory: Path) -> dict[Path, str]:
    """Return the transcription of each image under `directory`. Raises `InputError` if none."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory")
    texts = {}
    for path in (item.path for item in find_inputs([directory], None)):
        file = find_ground_truth(path, (".gt.txt", ".txt"))
        if file and (text := load_ground_truth(file)):
            texts[path] = text
        else:
            log.warning("skipping %s: it has no transcription", path)
    if not texts:
        raise InputError(
            f"{directory} contains no image with a transcription in NAME.gt.txt or NAME.txt"
        )
    return texts


def load_transcribed_images(texts: dict[Path, str]) -> Iterator[TranscribedImage]:
    """Segment each readable image in `texts`, which maps paths to transcriptions."""
    reader = Reader(jobs=1, skip_missing=True)
    for path, text in texts.items():
        try:
            yield TranscribedImage(path, text, _extract_lines(path, text, reader))
        except InputError as error:
            log.warning("skipping %s: %s", path, error)


def load_single_line(path: Path, text: str) -> LabeledStrip | None:
    """Load the image of one line or word at `path` with the label `text`; None if it is blank."""
    image = next(load_pages(path, _SINGLE_LINE_OPTIONS))
    strips = segment_page(image, _SINGLE_LINE_OPTIONS).strips
    return _label_strip(strips[0], text) if strips else None


def _extract_lines(path: Path, text: str, reader: Reader) -> list[LabeledStrip]:
    lines, page_strips = [], []
    for page in reader.route(path):
        lines += [_label_strip(line.strip, "") for line in page.routing.lines]
        page_strips.append(page.segmentation.strips)
    if len(text.splitlines()) == len(page_strips) == 1 and _is_single_line(page_strips[0]):
        return [line] if (line := load_single_line(path, " ".join(text.split()))) else []
    return lines


def _is_single_line(strips: Sequence[Strip]) -> bool:
    """Whether `strips` form one line; a one-line transcription may be an unwrapped paragraph."""
    if not strips:
        return True
    main = max((strip.track for strip in strips), key=lambda track: track.length)
    others = [s.track for s in strips if abs(main.from_page(*s.track.spine.T)[1].mean()) > 1]
    return sum(track.length for track in others) < _MAX_FRAGMENT_FRACTION * main.length


def _label_strip(strip: Strip, text: str) -> LabeledStrip:
    return LabeledStrip(text, strip.pixels, strip.pixels if strip.grey is None else strip.grey)
