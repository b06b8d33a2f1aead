"""Loading of PDFs: rendering resolution, forms, encryption and damage."""

import io

import numpy as np
import pikepdf
import pytest
from input_files import (
    create_image_xobject,
    create_pdf,
    create_scanned_pdf,
    encode_image,
    load_page,
    save_pdf,
)
from pikepdf import Dictionary, Name
from PIL import Image, ImageOps
from rendering import ENGLISH, render_page

from ocr_plugins import InputError, read

EXPECTED_TEXT = ENGLISH[0] + "\n"
FULL_PAGE_SCAN = "q 144 0 0 72 0 0 cm /Scan Do Q "
TILED_SCAN = "".join(f"q 144 0 0 9 0 {y} cm /Scan Do Q " for y in range(0, 72, 9))


@pytest.fixture(scope="module")
def page():
    return render_page(ENGLISH[0])


def create_text_pdf(scale=1, text=ENGLISH[0], **page_entries):
    content = f"BT /F {12 * scale} Tf {18 * scale} {40 * scale} Td ({text}) Tj ET"
    return create_pdf(content, (320 * scale, 100 * scale), **page_entries)


def add_xfa(pdf):
    xfa = pdf.make_stream(b'<xdp:xdp xmlns:xdp="http://ns.adobe.com/xdp/"/>')
    pdf.Root.AcroForm = Dictionary(Fields=[], XFA=xfa)
    return pdf


@pytest.mark.parametrize(
    ("content", "image_size", "expected_dpi"),
    [
        pytest.param(FULL_PAGE_SCAN, (300, 150), 150, id="plain"),
        pytest.param(FULL_PAGE_SCAN, (2400, 1200), 600, id="capped"),
        pytest.param(FULL_PAGE_SCAN, (408, 98), 204, id="anisotropic"),
        pytest.param("0 72 -144 0 144 0 cm /Scan Do", (204, 196), 204, id="rotated"),
        pytest.param("143.5 12.55 -6.275 71.73 0 0 cm /Scan Do", (800, 400), 400, id="skewed"),
        pytest.param(TILED_SCAN, (1200, 75), 600, id="tiled"),
        pytest.param("288 0 0 144 -9 -9 cm /Scan Do", (800, 400), 200, id="cropped"),
        pytest.param("14 0 0 7 0 0 cm /Scan Do", (800, 400), 300, id="logo"),
        pytest.param(FULL_PAGE_SCAN + "BT /F 9 Tf (a) Tj ET", (144, 72), 300, id="text"),
        pytest.param(FULL_PAGE_SCAN + "BT /F 9 Tf (a) Tj ET", (1200, 600), 600, id="fine-text"),
        pytest.param(FULL_PAGE_SCAN + "BT 3 Tr /F 9 Tf (a) Tj ET", (300, 150), 150, id="ocr-layer"),
        pytest.param(FULL_PAGE_SCAN + "9 9 9 9 re f", (144, 72), 300, id="path"),
        pytest.param(FULL_PAGE_SCAN + "14 0 0 7 0 0 cm /Scan Do", (144, 72), 300, id="stamp"),
    ],
)
@pytest.mark.parametrize("nesting_depth", [0, 2])
def test_rendering_resolution(content, image_size, expected_dpi, nesting_depth):
    pdf = create_scanned_pdf(content, image_size)
    pdf_page = pdf.pages[0]
    for _ in range(nesting_depth):
        form = pdf.make_stream(
            pdf_page.Contents.read_bytes(),
            Subtype=Name.Form,
            BBox=[0, 0, 144, 72],
            Matrix=[4, 0, 0, 4, 400, 0],
            Resources=pdf_page.Resources,
        )
        pdf_page.Resources = Dictionary(XObject={"/Form": form})
        pdf_page.Contents = pdf.make_stream(b"0.25 0 0 0.25 -100 0 cm /Form Do")
    assert load_page(save_pdf(pdf)).dpi == pytest.approx((expected_dpi,) * 2, abs=0.5)


def test_page_rotation_keeps_scan_resolution():
    loaded = load_page(save_pdf(create_scanned_pdf(FULL_PAGE_SCAN, (408, 98), Rotate=90)))
    assert (loaded.dpi, loaded.size) == ((204, 204), (204, 408))


@pytest.mark.parametrize(
    ("subtype", "flags", "expected_dpi"),
    [("/FreeText", 4, 300), ("/FreeText", 2, 72), ("/Link", 4, 72)],
)
def test_visible_annotation_raises_resolution(subtype, flags, expected_dpi):
    annotation = Dictionary(Subtype=Name(subtype), F=flags, Rect=[0, 0, 50, 20])
    pdf = create_scanned_pdf(FULL_PAGE_SCAN, (144, 72), Annots=[annotation])
    assert load_page(save_pdf(pdf)).dpi[0] == expected_dpi


def test_reads_filled_field_over_coarse_scan():
    pdf = create_scanned_pdf(FULL_PAGE_SCAN, (144, 72))
    value = "Invoice 58306 paid in full"
    field = pdf.make_indirect(
        Dictionary(
            Subtype=Name.Widget,
            FT=Name.Tx,
            T="note",
            V=value,
            DA="/F 7 Tf 0 g",
            Rect=[9, 30, 135, 45],
        )
    )
    pdf.pages[0].Annots = [field]
    pdf.Root.AcroForm = Dictionary(Fields=[field], DR={"/Font": pdf.pages[0].Resources.Font})
    assert read(save_pdf(pdf)).text == value + "\n"


@pytest.mark.parametrize("mask_key", ["Mask", "SMask"])
def test_reads_text_in_mask_finer_than_its_image(page, mask_key):
    size = page.width / 4, page.height / 4
    pdf = create_pdf("{} 0 0 {} 0 0 cm /Scan Do".format(*size), size)
    if mask_key == "Mask":
        bilevel = page.convert("1", dither=Image.Dither.NONE)
        mask = create_image_xobject(pdf, bilevel, ImageMask=True)
    else:
        mask = create_image_xobject(pdf, ImageOps.invert(page.convert("L")))
    black = Image.new("L", (page.width // 8, page.height // 8))
    pdf.pages[0].Resources.XObject.Scan = create_image_xobject(pdf, black, **{mask_key: mask})
    assert read(save_pdf(pdf)).text == EXPECTED_TEXT


def test_applies_user_unit():
    [scaled] = read(save_pdf(create_text_pdf(0.1, UserUnit=10))).pages
    [expected] = read(save_pdf(create_text_pdf())).pages
    assert (scaled.text, scaled.width, scaled.dpi) == (ENGLISH[0], expected.width, expected.dpi)


@pytest.mark.parametrize("prefix", [b"\xef\xbb\xbf", b"Content-Type: application/pdf\r\n\r\n"])
def test_reads_pdf_with_bytes_before_signature(prefix):
    assert read(prefix + save_pdf(create_text_pdf())).text == EXPECTED_TEXT


def test_oversized_page_is_rendered_at_lower_resolution():
    [result] = read(save_pdf(create_text_pdf(44)), max_pixels=500_000).pages
    assert result.text == ENGLISH[0]
    assert result.width * result.height == pytest.approx(500_000, rel=0.01)
    assert result.width / result.dpi[0] * 72 == pytest.approx(320 * 44, rel=0.01)


@pytest.mark.parametrize("damaged_stream", ["image", "content"])
def test_damaged_page_is_an_error_and_blank_page_is_not(page, damaged_stream):
    blank = Image.new("RGB", page.size, "white")
    data = encode_image(page, "PDF", save_all=True, append_images=[page, blank])
    pdf = pikepdf.open(io.BytesIO(data))
    if damaged_stream == "image":
        pdf.pages[1].Resources.XObject.image.write(bytes(500), filter=Name.DCTDecode)
    else:
        pdf.pages[1].Contents.write(bytes(range(90)), filter=Name.FlateDecode)
    data = save_pdf(pdf, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    with pytest.raises(InputError, match="page 2 is damaged"):
        read(data)
    assert read(data, pages="1,3").text == EXPECTED_TEXT + "\f"


def test_password_protected_pdf_is_an_error():
    data = save_pdf(create_text_pdf(), encryption=pikepdf.Encryption(user="a", owner="b"))
    with pytest.raises(InputError, match="encrypted"):
        read(data)


@pytest.mark.parametrize("revision", [4, 6])
def test_loads_pdf_in_which_only_attachments_are_encrypted(revision):
    encryption = pikepdf.Encryption(user="a", owner="b", R=revision)
    encrypted = pikepdf.open(
        io.BytesIO(save_pdf(pikepdf.new(), encryption=encryption)), password="a"
    )
    entries = encrypted.trailer.Encrypt
    entries.StmF, entries.StrF, entries.EFF = Name.Identity, Name.Identity, Name.StdCF
    entries.CF.StdCF.AuthEvent = Name.EFOpen
    plain = save_pdf(create_text_pdf())
    data = plain.replace(b"trailer <<", b"trailer << /Encrypt " + entries.unparse(resolved=True))
    with pytest.raises(pikepdf.PasswordError):
        pikepdf.open(io.BytesIO(data))
    assert np.array_equal(load_page(data).pixels, load_page(plain).pixels)


def test_static_xfa_form_is_read_without_warning(caplog):
    assert read(save_pdf(add_xfa(create_text_pdf()))).text == EXPECTED_TEXT
    assert "XFA" not in caplog.text


@pytest.mark.parametrize(
    ("text", "needs_rendering"),
    [
        ("Bitte warten...", True),
        ("If this message is not eventually replaced by", False),
        (None, False),
    ],
)
def test_dynamic_xfa_form_is_an_error(text, needs_rendering):
    pdf = add_xfa(create_text_pdf(text=text) if text else create_pdf("", (320, 100)))
    pdf.Root.NeedsRendering = needs_rendering
    with pytest.raises(InputError, match="dynamic XFA form"):
        read(save_pdf(pdf))
