"""The pipeline as a Docling OCR engine.

Docling imports this module whenever external plugins are allowed. So the pipeline, and the modules
that older releases of Docling lack, are imported only when the engine is selected.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar

from docling.datamodel.accelerator_options import AcceleratorOptions
from docling.datamodel.base_models import Page
from docling.datamodel.document import ConversionResult
from docling.datamodel.pipeline_options import OcrOptions
from docling.datamodel.settings import settings
from docling.models.base_ocr_model import BaseOcrModel
from docling.utils.profiling import TimeRecorder
from docling_core.types.doc.base import BoundingBox, CoordOrigin
from docling_core.types.doc.page import BoundingRectangle, TextCell
from pydantic import Field

from ocr_plugins.results import Box, Line

if TYPE_CHECKING:
    from docling.utils.ocr_language import OcrLanguage, OcrLanguageSupport


class OcrPluginsOptions(OcrOptions):
    """Selects the engine. An empty `lang` or `["auto"]` chooses the packs; any other limits them."""

    kind: ClassVar[str] = "ocr_plugins"
    lang: list[str] = Field(default_factory=list)
    tessdata_dir: Path | None = None  # the only directory to search for packs


class OcrPluginsModel(BaseOcrModel):
    """The engine. Docling documents the methods."""

    multiple_languages = True
    options: OcrPluginsOptions

    def __init__(
        self,
        *,
        enabled: bool,
        artifacts_path: Path | None,
        options: OcrPluginsOptions,
        accelerator_options: AcceleratorOptions,
    ) -> None:
        super().__init__(
            enabled=enabled,
            artifacts_path=artifacts_path,
            options=options,
            accelerator_options=accelerator_options,
        )
        if enabled:
            from ocr_plugins.reader import Reader

            self._reader = Reader(
                lang=self.resolve_ocr_languages() or "auto",
                tessdata_dir=options.tessdata_dir,
                skip_missing=True,
                jobs=accelerator_options.num_threads,
            )

    @classmethod
    def get_options_type(cls) -> type[OcrOptions]:
        return OcrPluginsOptions

    def supported_ocr_languages(self) -> OcrLanguageSupport:
        from docling.models.stages.ocr.tesseract_utils import installed_tesseract_languages

        return installed_tesseract_languages(self._list_packs())

    def map_ocr_language(self, language: OcrLanguage) -> str:
        from docling.exceptions import OcrLanguageNotSupportedError
        from docling.models.stages.ocr.tesseract_utils import language_to_tesseract_code

        from ocr_plugins.tesseract.packs import format_install_hint

        pack = language_to_tesseract_code(language)
        if pack not in ("auto", *self._list_packs()):
            raise OcrLanguageNotSupportedError(
                "ocr-plugins",
                language.tag(),
                supported=self.supported_ocr_languages(),
                detail=f"The pack {pack} is missing; {format_install_hint([pack])}.",
            )
        return pack

    def __call__(self, conv_res: ConversionResult, page_batch: Iterable[Page]) -> Iterable[Page]:
        for page in page_batch:
            if self.enabled and page._backend and page._backend.is_valid():
                with TimeRecorder(conv_res, "ocr"):
                    regions = self.get_ocr_rects(page)
                    cells = [cell for region in regions for cell in self._read_region(page, region)]
                    self.post_process_cells(cells, page, conv_res)
                if settings.debug.visualize_ocr:
                    self.draw_ocr_rects_and_cells(conv_res, page, regions)
            yield page

    def _list_packs(self) -> list[str]:
        from ocr_plugins.tesseract.packs import find_installed_packs

        return list(find_installed_packs(self.options.tessdata_dir))

    def _read_region(self, page: Page, region: BoundingBox) -> Iterator[TextCell]:
        """Yield the cells in `region` of `page`, in points from the page's top left corner."""
        scale = self.options.scale
        if not page._backend or min(region.width, region.height) * scale < 1:
            return
        image = page._backend.get_page_image(scale=scale, cropbox=region)
        for line in self._reader.read(image).pages[0].lines:
            for text, box, confidence in _split_table_cells(line):
                bounding_box = BoundingBox(
                    l=region.l + box.left / scale,
                    t=region.t + box.top / scale,
                    r=region.l + box.right / scale,
                    b=region.t + box.bottom / scale,
                    coord_origin=CoordOrigin.TOPLEFT,
                )
                rectangle = BoundingRectangle.from_bounding_box(bounding_box)
                yield TextCell(
                    text=text, orig=text, rect=rectangle, confidence=confidence, from_ocr=True
                )


def _split_table_cells(line: Line) -> Iterator[tuple[str, Box, float]]:
    """Yield the text, box and confidence (0 to 1) of `line`, or of each cell if it is a table row."""
    for column in dict.fromkeys(word.column for word in line.words if word.text):
        words = [word for word in line.words if word.text and word.column == column]
        confidence = fmean(word.confidence for word in words) / 100
        yield line.text_of(column), Box.union(word.box for word in words), confidence
