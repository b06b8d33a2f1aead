"""Rendering every stage of one page side by side."""

import io
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ocr_plugins.batch.jobs import InputStatistics, Job
from ocr_plugins.batch.scheduling import PageSelection
from ocr_plugins.formats.writer import OutputOpener
from ocr_plugins.pipeline import RoutedPage
from ocr_plugins.results import ROLES, Box, Page
from ocr_plugins.scripts import LABELS
from ocr_plugins.segmentation.er.candidates import split_polarities
from ocr_plugins.segmentation.er.classifier import load_character_classifier
from ocr_plugins.segmentation.paper.method import draw_regions, select_characters
from ocr_plugins.stages import PageImage

_PANEL_SIDE_PIXELS = 700
_CAPTION_HEIGHT_PIXELS = 30
_COLUMN_COUNT = 5
_LABEL_SIZE_PIXELS = 12


@dataclass(frozen=True)
class ExplainJob(Job):
    """`ocr-plugins explain`, for one page of an input."""

    suffixes = (".explained.png",)

    def get_settings(self) -> dict[str, object]:
        return {"command": "explain"}

    def process_page(self, page: RoutedPage) -> bytes:
        draw_stages(page).save(png := io.BytesIO(), "PNG")
        return png.getvalue()

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        open_output(self.suffixes[0]).write(next(pages))
        return InputStatistics()


def draw_stages(page: RoutedPage) -> Image.Image:
    """Return the panels of `page`: Saric's published stages above, and the selected method below."""
    image, result = page.segmentation.image, page.read()
    scale = _PANEL_SIDE_PIXELS / max(image.size)
    size = max(round(image.size[0] * scale), 1), max(round(image.size[1] * scale), 1)
    photo = Image.fromarray(image.pixels).convert("RGB").resize(size)
    panels = [
        ("Input", photo),
        *_draw_paper_stages(image),
        ("Detected lines", _draw_detections(page, photo.copy(), scale)),
        ("Cleaned, without false lines", page.clean()),
        ("Words by script", _draw_scripts(result, photo.copy())),
        ("Roles, cells and order", draw_layout(result, photo.copy())),
        ("Text", _draw_text(result, Image.new("RGB", size, "white"))),
    ]
    width, height = max(size[0], 300) + 8, size[1] + _CAPTION_HEIGHT_PIXELS + 8
    sheet = Image.new("RGB", (_COLUMN_COUNT * width, 2 * height), "lightgrey")
    for index, (caption, panel) in enumerate(panels):
        left, top = index % _COLUMN_COUNT * width + 4, index // _COLUMN_COUNT * height
        ImageDraw.Draw(sheet).text((left, top + 6), caption, "black", font_size=18)
        sheet.paste(panel.resize(size), (left, top + _CAPTION_HEIGHT_PIXELS))
    return sheet


def _draw_paper_stages(image: PageImage) -> Iterator[tuple[str, Image.Image]]:
    captions = ("Paper: candidates", "After the SVM", "After grouping", "After restoration")
    layers = np.zeros((len(captions), *image.pixels.shape[:2], 3), np.uint8)
    for channel, lightness in zip((0, 2), split_polarities(image.pixels), strict=True):
        selection = select_characters(lightness, load_character_classifier())
        regions, pixels = selection.candidates.regions, selection.candidates.tree.pixels
        stage_indices = (
            range(len(regions)),
            selection.accepted,
            *(
                [i for line in lines for i in line]
                for lines in (selection.grouped, selection.restored)
            ),
        )
        for layer, indices in zip(layers, stage_indices, strict=True):
            foreground = ~draw_regions(regions[list(indices)], pixels, Box(0, 0, *image.size))
            layer[..., channel] = foreground  # dark regions appear blue, and light ones red
            layer[..., 1] |= foreground // 4 * 3
    return zip(captions, map(Image.fromarray, ~layers), strict=True)


def _draw_detections(page: RoutedPage, canvas: Image.Image, scale: float) -> Image.Image:
    for strip in page.segmentation.strips:
        ImageDraw.Draw(canvas).polygon(
            (strip.track.outline(0.7) * scale).ravel().tolist(), outline="magenta", width=2
        )
    return canvas


def _draw_scripts(page: Page, canvas: Image.Image) -> Image.Image:
    draw, scale = ImageDraw.Draw(canvas, "RGBA"), canvas.width / page.width
    for word in page.words:
        draw.rectangle([edge * scale for edge in word.box], (*_get_script_color(word.script), 90))
    for index, script in enumerate(dict.fromkeys(word.script for word in page.words)):
        draw.text(
            (4 + 50 * index, 2),
            script,
            _get_script_color(script),
            font_size=16,
            stroke_width=2,
            stroke_fill="white",
        )
    return canvas


def draw_layout(page: Page, canvas: Image.Image) -> Image.Image:
    """Outline the blocks and table cells of `page` on `canvas`, with their roles and order."""
    draw, scale = ImageDraw.Draw(canvas, "RGBA"), canvas.width / page.width
    for number, block in enumerate(page.blocks, 1):
        color = _get_palette_color(ROLES.index(block.role))
        left, top, right, bottom = (edge * scale for edge in block.box)
        draw.rectangle((left, top, right, bottom), (*color, 30), color, width=2)
        cell_boxes = defaultdict(list)
        for word in (word for line in block.lines for word in line.words if block.is_table):
            cell_boxes[word.row, word.column].append(word.box)
        for boxes in cell_boxes.values():
            draw.rectangle([edge * scale for edge in Box.union(boxes)], outline=color)
        position = left, max(top - _LABEL_SIZE_PIXELS, 0)
        label = f"{number} {block.role}"
        draw.text(
            position,
            label,
            color,
            font_size=_LABEL_SIZE_PIXELS,
            stroke_width=2,
            stroke_fill="white",
        )
    return canvas


def _draw_text(page: Page, canvas: Image.Image) -> Image.Image:
    draw, scale = ImageDraw.Draw(canvas), canvas.width / page.width
    for word in page.words:
        if word.text:
            font = _find_font(max(word.text))
            size = min(
                word.box.height * scale,
                word.box.width * scale * font.size / max(font.getlength(word.text), 1),
            )
            position = word.box.left * scale, (word.box.top + word.box.bottom) / 2 * scale
            draw.text(
                position,
                word.text,
                _get_script_color(word.script),
                font.font_variant(size=max(size, 2)),
                "lm",
            )
    return canvas


def _get_script_color(script: str) -> tuple[int, ...]:
    return _get_palette_color(LABELS.index(script) if script in LABELS else -1)


def _get_palette_color(index: int) -> tuple[int, ...]:
    """Return RGB. Successive values of `index` differ in hue by the golden angle."""
    return ImageColor.getrgb(f"hsl({(220 + 137 * index) % 360}, 90%, 35%)")


@cache
def _find_font(character: str) -> ImageFont.FreeTypeFont:
    with suppress(OSError):
        path = subprocess.run(
            ["fc-match", "-f", "%{file}", f":charset={ord(character):x}"],
            capture_output=True,
            check=False,
        ).stdout
        return ImageFont.truetype(path, 20)
    font = ImageFont.load_default(20)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font
