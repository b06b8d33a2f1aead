"""Script identification accuracy on real word crops, and on pages without a transcription."""

from collections import defaultdict
from pathlib import Path
from statistics import mean

from evaluation_sets import create_parser, load_samples
from PIL import Image, ImageOps

from ocr_plugins import Reader
from ocr_plugins.scripts import DIGITS, SCRIPTS

_MIN_WORD_LENGTH = 3


def identify_dominant_script(reader: Reader, source: Path | Image.Image) -> str | None:
    """Return the code of the most frequent script that `reader` finds in `source`, if any."""
    return next(iter(reader.identify(source).scripts), None)


def evaluate_word_crops(reader: Reader, set_directory: Path) -> str:
    """Return a report of the accuracy of `reader` by script, on the words of `set_directory`."""
    matches_by_script = defaultdict(list)
    for sample in load_samples(set_directory):
        image = ImageOps.exif_transpose(Image.open(sample.path))
        for box, script, text in sample.load_word_annotations():
            if script != DIGITS and len(text) >= _MIN_WORD_LENGTH:
                predicted = identify_dominant_script(reader, image.crop(box))
                matches_by_script[script].append(predicted == script)
    details = ", ".join(
        f"{script} {mean(matches):.1%} of {len(matches)}"
        for script, matches in matches_by_script.items()
    )
    return f"mean over scripts {mean(map(mean, matches_by_script.values())):.1%} ({details})"


def evaluate_pages(reader: Reader, set_directory: Path) -> str:
    """Return a report of how many pages of `set_directory` `reader` assigns the correct script."""
    matches = [
        sample.languages in SCRIPTS[identify_dominant_script(reader, sample.path) or "Latn"].packs
        for sample in load_samples(set_directory)
    ]
    return f"{sum(matches)} of {len(matches)}"


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data_directory
    # A fixed pack for each script skips language identification, which is not measured here.
    reader = Reader(pack={code: script.packs[0] for code, script in SCRIPTS.items()})
    for set_name, evaluate in (
        ("scans", evaluate_word_crops),
        ("signs", evaluate_word_crops),
        ("script-only", evaluate_pages),
    ):
        print(f"{set_name}: {evaluate(reader, data_directory / set_name)}", flush=True)


if __name__ == "__main__":
    main()
