"""The Python API: `Reader`, and three functions that create one for a single call."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

from PIL import Image

from ocr_plugins.batch.scheduling import is_fatal_error, map_inputs, map_pages
from ocr_plugins.errors import InputError, OcrError
from ocr_plugins.loading import Pages, Source
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline, RoutedPage
from ocr_plugins.recognition import PackCounts, build_identification
from ocr_plugins.results import Document, Identification
from ocr_plugins.tesseract.missing import check_complete


class Reader:
    """Reads images and PDFs. It is thread-safe.

    Args:
        plugins: Hook implementations to call before the installed ones.
        **options: Any field of `Options`.
    """

    def __init__(self, *, plugins: Sequence[object] = (), **options: Any) -> None:
        self.options = Options(**options)
        self._pipeline = Pipeline(self.options, plugins)

    def read(self, source: Source) -> Document:
        """Return the words of every selected page of `source`.

        Raises:
            MissingPackError: With the partial result, unless `skip_missing` is set.
        """
        document = Document(tuple(map_pages(RoutedPage.read, source, self._pipeline)))
        return check_complete(document, self.options.skip_missing)

    def read_many(
        self, sources: Iterable[Source], scheduler: str | None = None
    ) -> Generator[Document | OcrError]:
        """Yield, for each of `sources`, its document or the error that `read` would raise.

        A few pages are prefetched, on all cores or on the Dask cluster at the address
        `scheduler`.
        """
        with map_inputs(RoutedPage.read, sources, self._pipeline, scheduler) as inputs:
            for _, pages in inputs:
                try:
                    yield check_complete(Document(tuple(pages)), self.options.skip_missing)
                except OcrError as error:
                    if is_fatal_error(error):
                        raise
                    yield error

    def clean(self, source: Source, mask: bool = False, straighten: bool = False) -> Image.Image:
        """Return the text of a one-page `source` alone, dark on white.

        `mask` gives pure black and white, and `straighten` rotates, dewarps and crops the page.
        """
        with Pages(source, self.options) as pages:
            if len(pages.numbers) > 1:
                raise InputError(
                    "the input has several pages; select one with `pages`, or clean each page of "
                    "`Reader.route`"
                )
            return self._pipeline.route_page(pages, pages.numbers[0]).clean(mask, straighten)

    def identify(self, source: Source) -> Identification:
        """Return the packs that the text of `source` needs, and each script's fraction of it."""
        return build_identification(
            sum(map_pages(RoutedPage.tally, source, self._pipeline), PackCounts())
        )

    def route(self, source: Source) -> Iterator[RoutedPage]:
        """Yield each selected page of `source` after both hooks, ready to be read or cleaned."""
        return self._pipeline.route(source)


def read(source: Source, **options: Any) -> Document:
    """`Reader(**options).read(source)`."""
    return Reader(**options).read(source)


def clean(
    source: Source, mask: bool = False, straighten: bool = False, **options: Any
) -> Image.Image:
    """`Reader(**options).clean(source, mask, straighten)`."""
    return Reader(**options).clean(source, mask, straighten)


def identify(source: Source, **options: Any) -> Identification:
    """`Reader(**options).identify(source)`."""
    return Reader(**options).identify(source)
