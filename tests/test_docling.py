"""The OCR engine inside real Docling, with a layout stage that needs no model download."""

import subprocess
import sys

import pytest
from docling.datamodel.accelerator_options import AcceleratorOptions
from docling.datamodel.base_models import Cluster, InputFormat
from docling.datamodel.pipeline_options import PdfPipelineOptions
from docling.document_converter import DocumentConverter, ImageFormatOption, PdfFormatOption
from docling.exceptions import OcrLanguageNotSupportedError
from docling.experimental.datamodel.table_crops_layout_options import TableCropsLayoutOptions
from docling.experimental.models.table_crops_layout_model import TableCropsLayoutModel
from docling.models.stages.table_structure.table_structure_model import TableStructureModel
from docling_core.types.doc.base import BoundingBox
from PIL import Image
from rendering import BILL, HINDI, KANNADA, compute_error_rate, draw_line, draw_table

from ocr_plugins.integrations.docling import OcrPluginsModel, OcrPluginsOptions

DPI = 216


@pytest.fixture(autouse=True)
def default_table_engine_only(monkeypatch):
    """Docling imports all of its table engines, even when disabled; the others need transformers."""
    engines = {"table_structure_engines": [TableStructureModel]}
    monkeypatch.setattr("docling.models.plugins.defaults.table_structure_engines", lambda: engines)


@pytest.fixture(autouse=True)
def whole_page_text_layout(monkeypatch):
    """Replace the layout network's prediction by one text region, and process it as Docling does."""

    def build_clusters(_, page):
        box = BoundingBox(l=0, t=0, r=page.size.width, b=page.size.height)
        return [Cluster(id=0, label="text", bbox=box, confidence=1)]

    monkeypatch.setattr(TableCropsLayoutModel, "_build_page_clusters", build_clusters)
    monkeypatch.setattr(TableCropsLayoutModel, "requires_layout_postprocessing", True)


def convert_file(path, **ocr_options):
    options = PdfPipelineOptions(
        allow_external_plugins=True,
        ocr_options=OcrPluginsOptions(**ocr_options),
        layout_options=TableCropsLayoutOptions(),
        do_table_structure=False,
        generate_parsed_pages=True,
        accelerator_options=AcceleratorOptions(num_threads=1, device="cpu"),
    )
    format_options = {
        InputFormat.PDF: PdfFormatOption(pipeline_options=options),
        InputFormat.IMAGE: ImageFormatOption(pipeline_options=options),
    }
    return DocumentConverter(format_options=format_options).convert(path)


@pytest.fixture
def scan(tmp_path):
    """The path of a scanned PDF in two scripts, and its lines' boxes in points."""
    image, boxes = Image.new("RGB", (1000, 400), "white"), []
    for baseline, line in ((150, HINDI), (260, KANNADA)):
        lefts, tops, rights, bottoms = zip(*draw_line(image, (120, baseline), line), strict=True)
        box = min(lefts), min(tops), max(rights), max(bottoms)
        boxes.append([value * 72 / DPI for value in box])
    image.save(tmp_path / "scan.pdf", dpi=(DPI, DPI), quality=95)
    return tmp_path / "scan.pdf", boxes


def test_two_indian_scripts_reach_the_document(scan):
    path, expected_boxes = scan
    result = convert_file(path)
    cells = result.pages[0].cells
    assert compute_error_rate(" ".join(cell.text for cell in cells), HINDI, KANNADA) < 0.05
    for cell, expected_box in zip(cells, expected_boxes, strict=True):
        assert cell.rect.to_bounding_box().as_tuple() == pytest.approx(expected_box, abs=2)
        assert cell.from_ocr
        assert 0.5 < cell.confidence <= 1
        assert cell.text in result.document.export_to_markdown()


def test_lang_limits_the_packs_and_boxes_include_the_region_origin(scan, monkeypatch):
    path, expected_boxes = scan
    region = BoundingBox(l=20, t=65, r=320, b=120)
    monkeypatch.setattr(OcrPluginsModel, "get_ocr_rects", lambda *_: [region])
    [cell] = convert_file(path, lang=["iso:kn"]).pages[0].cells
    assert compute_error_rate(cell.text, KANNADA) < 0.05
    assert cell.rect.to_bounding_box().as_tuple() == pytest.approx(expected_boxes[1], abs=2)


def test_table_row_gives_one_text_cell_for_each_column(tmp_path):
    draw_table(image := Image.new("RGB", (920, 320), "white"), BILL, 60)
    image.save(tmp_path / "table.png", dpi=(DPI, DPI))
    cells = convert_file(tmp_path / "table.png", lang=["auto"]).pages[0].cells
    assert sorted(cell.text for cell in cells) == sorted(cell for row in BILL for cell in row)


def test_missing_pack_is_reported_with_its_install_command(scan):
    with pytest.raises(OcrLanguageNotSupportedError, match="packs install xyz"):
        convert_file(scan[0], lang=["xyz"])


def test_registration_does_not_import_the_pipeline():
    script = """
import sys
from docling.models.factories import get_ocr_factory
assert "ocr_plugins" in get_ocr_factory(allow_external_plugins=True).registered_kind
assert not {"ocr_plugins.pipeline", "tesserocr", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
