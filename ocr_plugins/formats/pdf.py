"""Searchable PDF: each page's image under invisible text. Objects are written as pages arrive."""

import zlib
from importlib.resources import files
from typing import BinaryIO

from ocr_plugins.formats.pdf_image import PdfImage
from ocr_plugins.formats.pdf_text import FONT, POINTS_PER_INCH, create_text_layer
from ocr_plugins.formats.writer import Writer
from ocr_plugins.results import Page

# One range for every code unit. The standard would have 256 ranges, but Ghostscript garbles those.
_IDENTITY_MAP = b"""/CIDInit /ProcSet findresource begin
12 dict begin
begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def
/CMapType 2 def
1 begincodespacerange
<0000> <FFFF>
endcodespacerange
1 beginbfrange
<0000> <FFFF> <0000>
endbfrange
endcmap
CMapName currentdict /CMap defineresource pop
end
end
"""
_CODE_UNIT_COUNT = 1 << 16
_CATALOG_OBJECT, _PAGES_OBJECT, _FONT_OBJECT = 1, 2, 3
# For each EXIF orientation, the matrix that shows the stored image upright on the unit square.
_MATRIX_BY_ORIENTATION = {
    2: "-1 0 0 1 1 0",
    3: "-1 0 0 -1 1 1",
    4: "1 0 0 -1 0 1",
    5: "0 -1 -1 0 1 1",
    6: "0 -1 1 0 0 1",
    7: "0 1 1 0 0 0",
    8: "0 1 -1 0 1 0",
}


class PdfWriter(Writer):
    suffix = ".pdf"

    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(file, name)
        self._offsets = dict.fromkeys((_CATALOG_OBJECT, _PAGES_OBJECT, _FONT_OBJECT), 0)
        self._pages: list[int] = []
        self._length = file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")
        self._embed_font()

    def add(self, page: Page, image: PdfImage | None = None) -> None:
        scale_x, scale_y = (POINTS_PER_INCH / dpi for dpi in page.dpi)
        width, height = page.width * scale_x, page.height * scale_y
        content, resources = create_text_layer(page), f"/Font << {FONT} {_FONT_OBJECT} 0 R >>"
        if image:
            resources += (
                f" /XObject << /Picture {self._write_object(image.entries, image.data)} 0 R >>"
            )
            matrix = _MATRIX_BY_ORIENTATION.get(image.orientation, "1 0 0 1 0 0")
            content = f"q {width:.3f} 0 0 {height:.3f} 0 0 cm {matrix} cm /Picture Do Q\n{content}"
        contents = self._write_compressed_stream(content.encode())
        box = f"/MediaBox [0 0 {width:.3f} {height:.3f}]"
        self._pages.append(
            self._write_object(
                f"/Type /Page /Parent {_PAGES_OBJECT} 0 R {box} "
                f"/Resources << {resources} >> /Contents {contents} 0 R"
            )
        )

    def finish(self) -> None:
        kids = " ".join(f"{page} 0 R" for page in self._pages)
        self._write_object(
            f"/Type /Pages /Kids [{kids}] /Count {len(self._pages)}", number=_PAGES_OBJECT
        )
        self._write_object(f"/Type /Catalog /Pages {_PAGES_OBJECT} 0 R", number=_CATALOG_OBJECT)
        size = len(self._offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets.values())
        self.write(f"xref\n0 {size}\n0000000000 65535 f \n{table}")
        self.write(
            f"trailer\n<< /Size {size} /Root {_CATALOG_OBJECT} 0 R >>\nstartxref\n{self._length}\n%%EOF\n"
        )

    def _embed_font(self) -> None:
        """Embed a font whose one blank glyph, half an em wide, serves every UTF-16 code unit."""
        font_data = files(__package__).joinpath("blank.ttf").read_bytes()
        descriptor = self._write_object(
            "/Type /FontDescriptor /FontName /Blank /Flags 5 /FontBBox [0 -200 500 800] /ItalicAngle 0 "
            "/Ascent 800 /Descent -200 /CapHeight 800 /StemV 80 "
            f"/FontFile2 {self._write_object(f'/Length1 {len(font_data)}', font_data)} 0 R"
        )
        glyphs = self._write_compressed_stream(b"\0\1" * _CODE_UNIT_COUNT)
        descendant = self._write_object(
            "/Type /Font /Subtype /CIDFontType2 /BaseFont /Blank /DW 500 "
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
            f"/FontDescriptor {descriptor} 0 R /CIDToGIDMap {glyphs} 0 R"
        )
        unicode_map = self._write_compressed_stream(_IDENTITY_MAP)
        self._write_object(
            "/Type /Font /Subtype /Type0 /BaseFont /Blank /Encoding /Identity-H "
            f"/DescendantFonts [{descendant} 0 R] /ToUnicode {unicode_map} 0 R",
            number=_FONT_OBJECT,
        )

    def _write_compressed_stream(self, data: bytes) -> int:
        return self._write_object("/Filter /FlateDecode", zlib.compress(data))

    def _write_object(self, entries: str, stream: bytes | None = None, number: int = 0) -> int:
        number = number or len(self._offsets) + 1
        self._offsets[number] = self._length
        if stream is None:
            body = f"<< {entries} >>".encode()
        else:
            body = (
                f"<< {entries} /Length {len(stream)} >>\nstream\n".encode()
                + stream
                + b"\nendstream"
            )
        self._length += self._file.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        return number
