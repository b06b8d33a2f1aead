"""hOCR, with the classes and ids that Tesseract writes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from xml.etree.ElementTree import Element, SubElement

from ocr_plugins import __version__
from ocr_plugins.formats.writer import Writer, list_recognized_blocks, serialize_xml
from ocr_plugins.results import Box, Line, Page, Word
from ocr_plugins.scripts import get_script

_HTML_HEADER = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
 <title></title>
 <meta http-equiv="Content-Type" content="text/html;charset=utf-8"/>
 <meta name="ocr-system" content="ocr-plugins {__version__}"/>
 <meta name="ocr-capabilities"
  content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_lang ocrp_dir ocrp_wconf"/>
</head>
<body>
"""
_RIGHT_ANGLE_DEGREES = 90
_ELEMENTS = {
    "block": ("div", "ocr_carea"),
    "par": ("p", "ocr_par"),
    "line": ("span", "ocr_line"),
    "word": ("span", "ocrx_word"),
}


class HocrWriter(Writer):
    suffix = ".hocr"

    def format_header(self) -> str:
        return _HTML_HEADER

    def format_page(self, page: Page) -> str:
        counters: dict[str, Iterator[int]] = defaultdict(lambda: count(1))

        def add_element(parent: Element, kind: str, box: Box, *properties: str) -> Element:
            tag, html_class = _ELEMENTS[kind]
            element_id = f"{kind}_{page.number}_{next(counters[kind])}"
            title = "; ".join([_format_bbox(box), *properties])
            return SubElement(parent, tag, {"class": html_class, "id": element_id, "title": title})

        name = self.name.replace("\\", "\\\\").replace('"', '\\"')
        # The name comes last, so that nothing in it can be taken for the page's own properties.
        title = f"{_format_bbox(Box(0, 0, page.width, page.height))}; ppageno {page.number - 1}; "
        title += f'scan_res {page.dpi[0]:.0f} {page.dpi[1]:.0f}; image "{name}"'
        root = Element("div", {"class": "ocr_page", "id": f"page_{page.number}", "title": title})
        for block, lines in list_recognized_blocks(page):
            paragraph = add_element(add_element(root, "block", block.box), "par", block.box)
            paragraph.attrib |= _get_language_attributes(
                [word for _, words in lines for word in words]
            )
            for line, words in lines:
                row = add_element(paragraph, "line", line.box, *_format_line_properties(line))
                for word in words:
                    span = add_element(row, "word", word.box, f"x_wconf {word.confidence:.0f}")
                    span.text = word.text
                    span.attrib |= _get_language_attributes([word])
        return serialize_xml(root, short_empty_elements=False)

    def format_footer(self) -> str:
        return "</body>\n</html>\n"


def _format_bbox(box: Box) -> str:
    return "bbox {} {} {} {}".format(*box)


def _get_language_attributes(words: list[Word]) -> dict[str, str]:
    """Return the `lang` and `dir` attributes of the majority of `words`."""
    [(pack, _)] = Counter(word.lang or "" for word in words).most_common(1)
    is_right_to_left = sum(get_script(word.script).right_to_left for word in words) > len(words) / 2
    return {"lang": pack} | ({"dir": "rtl"} if is_right_to_left else {})


def _format_line_properties(line: Line) -> tuple[str, str]:
    """Return the `title` properties of `line`. As in Tesseract, a rotated line has no baseline."""
    box, rotation = line.box, -round(line.angle / _RIGHT_ANGLE_DEGREES) * _RIGHT_ANGLE_DEGREES % 360
    size = f"x_size {line.size or (box.width if rotation % 180 else box.height):g}"
    if rotation:
        return f"textangle {rotation}", size
    left, y, right, end_y = line.baseline or (box.left, box.bottom, box.right, box.bottom)
    slope = (end_y - y) / (right - left or 1)
    return (
        f"baseline {round(slope, 3) + 0:g} {round(y + slope * (box.left - left) - box.bottom)}",
        size,
    )
