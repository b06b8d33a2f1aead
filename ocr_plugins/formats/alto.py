"""ALTO 3, the version that Tesseract writes."""

from itertools import count
from xml.etree.ElementTree import Element, SubElement

from ocr_plugins.formats.writer import Writer, list_recognized_blocks, serialize_xml
from ocr_plugins.results import Box, Page
from ocr_plugins.scripts import get_language_tag

_XML_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#">\n'


class AltoWriter(Writer):
    suffix = ".xml"

    def format_header(self) -> str:
        description = Element("Description")
        SubElement(description, "MeasurementUnit").text = "pixel"
        SubElement(SubElement(description, "sourceImageInformation"), "fileName").text = self.name
        return f"{_XML_HEADER}{serialize_xml(description)}<Layout>\n"

    def format_page(self, page: Page) -> str:
        counter = count()

        def add_element(parent: Element, tag: str, box: Box) -> Element:
            position = {"HPOS": box.left, "VPOS": box.top, "WIDTH": box.width, "HEIGHT": box.height}
            element_id = f"{tag.lower()}_{page.number}_{next(counter)}"
            return SubElement(
                parent, tag, {name: str(value) for name, value in position.items()}, ID=element_id
            )

        root = Element("Page", ID=f"page_{page.number}", PHYSICAL_IMG_NR=str(page.number))
        root.attrib |= {"WIDTH": str(page.width), "HEIGHT": str(page.height)}
        space = add_element(root, "PrintSpace", Box(0, 0, page.width, page.height))
        for block, lines in list_recognized_blocks(page):
            text_block = add_element(
                add_element(space, "ComposedBlock", block.box), "TextBlock", block.box
            )
            for line, words in lines:
                text_line = add_element(text_block, "TextLine", line.box)
                for word in words:
                    if len(text_line):
                        SubElement(text_line, "SP")
                    string = add_element(text_line, "String", word.box)
                    string.attrib |= {"WC": f"{word.confidence / 100:.2f}", "CONTENT": word.text}
                    if tag := get_language_tag(word.lang):
                        string.set("LANG", tag)
        return serialize_xml(root)

    def format_footer(self) -> str:
        return "</Layout>\n</alto>\n"
