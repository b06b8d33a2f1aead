"""How many generated English images demand another pack when only `eng` is installed."""

from collections.abc import Iterator
from itertools import count, filterfalse, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from evaluation_sets import create_parser

from ocr_plugins import MissingPackError, Reader
from ocr_plugins.tesseract import packs
from ocr_plugins.training.rescoring.images import create_document_crop, create_scene
from ocr_plugins.training.rescoring.pages import has_legible_text
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.photos import load_photos
from ocr_plugins.training.synthesis.rng import Rng

_DPI_RANGE = (100, 200)


def generate_images(generator: DocumentGenerator, photos: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield degraded parts of English pages and scenes on `photos` alternately, indefinitely."""
    for seed in count():
        rng = Rng(f"English {seed}")
        page = generator.typeset_page(rng, language="eng")
        if page.truth.lines and all(word.script in ("Latn", "Zyyy") for word in page.truth.words):
            rendered = generator.render_page(page, rng.uniform(*_DPI_RANGE))
            yield create_document_crop(rendered, rng).pixels
            yield create_scene(rendered, rng.choice(photos), [], rng)[0]


def demands_pack(reader: Reader, image: np.ndarray) -> bool:
    """Return whether `reader` fails on `image` for lack of a pack."""
    try:
        reader.read(image)
    except MissingPackError:
        return True
    return False


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("resources", type=Path, help="resource directory of the page generator")
    parser.add_argument("--images", type=int, default=500, help="image count")
    arguments = parser.parse_args()
    scenes = load_photos(arguments.data_directory / "backgrounds")
    photos = list(filterfalse(has_legible_text, (s.pixels.astype(np.uint8) for s in scenes)))
    images = generate_images(DocumentGenerator(arguments.resources, "validation"), photos)
    stock_path = packs.find_installed_packs(stock=True)["eng"]
    with (
        TemporaryDirectory() as directory,
        patch.object(packs, "get_pack_directories", lambda _: [Path(directory)]),
    ):
        Path(directory, stock_path.name).symlink_to(stock_path)
        reader = Reader(jobs=1)
        failure_count = sum(demands_pack(reader, i) for i in islice(images, arguments.images))
    print(f"{failure_count} of {arguments.images} English images demand another pack")


if __name__ == "__main__":
    main()
