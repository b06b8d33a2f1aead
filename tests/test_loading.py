"""Loading of raster images: formats, bit depths, TIFF frames, resolution and size limits."""

import io
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from input_files import encode_image, load_page
from PIL import ExifTags, Image, ImageOps
from rendering import COMMAND, ENGLISH, ROOT, render_page

from ocr_plugins import InputError, LimitError, OptionError, clean, pytesseract, read
from ocr_plugins.loading import create_snapshot, load_pages
from ocr_plugins.loading.limits import override_pillow_limit
from ocr_plugins.options import Options

EXPECTED_TEXT = ENGLISH[0] + "\n"


@pytest.fixture(scope="module")
def page():
    return render_page(ENGLISH[0])


@pytest.fixture(scope="module")
def gray(page):
    return np.asarray(page.convert("L"))


def scale_samples(pixels, dtype, black, white):
    return (black + pixels / 255 * (white - black)).astype(dtype)


def encode_tiff(*frames):
    """Encode `frames`, each a pair of samples and options for `TiffWriter.write`."""
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        for samples, options in frames:
            writer.write(samples, metadata=None, **options)
    return buffer.getvalue()


def assert_pixels_match(source, expected):
    np.testing.assert_allclose(load_page(source).pixels.astype(int), expected, atol=2)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *[(format, "RGB") for format in "PNG JPEG TIFF WEBP BMP GIF JPEG2000 PDF".split()],
        *[("JPEG", "CMYK"), ("PNG", "P"), ("PNG", "LA")],
        *[("TIFF", mode) for mode in ("1", "F", "YCbCr")],
    ],
)
def test_reads_each_format_and_mode(page, format, mode):
    data = encode_image(page.convert(mode, dither=Image.Dither.NONE), format)
    assert read(data).text == EXPECTED_TEXT


def test_reads_heic():
    assert read(ROOT / "tests/line.heic").text == EXPECTED_TEXT


def test_only_heic_imports_pillow_heif(page, tmp_path):
    paths = [tmp_path / f"page.{extension}" for extension in ("png", "avif", "tif", "pdf")]
    for path in paths:
        page.save(path)
    script = """import sys, ocr_plugins.loading, ocr_plugins.options
for path in sys.argv[1:]:
    list(ocr_plugins.loading.load_pages(path, ocr_plugins.options.Options()))
    print("pillow_heif" in sys.modules)"""
    command = [sys.executable, "-c", script, *paths, ROOT / "tests/line.heic"]
    assert subprocess.check_output(command, text=True).split() == [*["False"] * 4, "True"]


@pytest.mark.parametrize("white", [4095, 65535])
def test_reads_16_bit_png(gray, white):
    samples = scale_samples(gray, np.uint16, 0.1 * white, 0.9 * white)
    assert read(encode_image(Image.fromarray(samples), "PNG")).text == EXPECTED_TEXT


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        (np.uint16, 0, 4095),
        (np.uint16, 30_000, 30_500),
        (np.int16, -2000, -1000),
        (np.int32, 2_000_000_000, 2_000_000_500),
        (np.uint32, 0, 4_000_000_000),
        (np.float32, 0.5, 0.51),
        (np.float32, -1, 1),
        (np.float64, 1e9, 1e9 + 1),
    ],
)
def test_used_sample_range_maps_to_8_bits(gray, dtype, black, white, channel_count):
    samples = scale_samples(np.dstack([gray] * channel_count).squeeze(), dtype, black, white)
    assert_pixels_match(samples, gray)
    photometric = "rgb" if channel_count == 3 else "minisblack"
    assert_pixels_match(encode_tiff((samples, {"photometric": photometric})), gray)


@pytest.mark.parametrize("extension", [".png", ".tif", ".ppm"])
def test_16_bit_color_keeps_low_byte(extension, tmp_path):
    expected = np.asarray(render_page(ENGLISH[0], ink=(200, 0, 0)))
    path = tmp_path / f"page{extension}"
    cv2.imwrite(path, scale_samples(expected[..., ::-1], np.uint16, 30_000, 30_500))
    with Image.open(path) as image, Image.open(path) as queued_image:
        for source in (path, path.read_bytes(), image, create_snapshot(queued_image, 10**6, False)):
            assert_pixels_match(source, expected)


@pytest.mark.parametrize(
    "options",
    [
        {"planarconfig": "separate", "rowsperstrip": 16},
        {"planarconfig": "separate", "tile": (64, 64), "compression": "zlib", "byteorder": ">"},
        {"byteorder": ">"},
        {"bigtiff": True},
    ],
)
def test_16_bit_color_tiff_layouts(gray, options):
    samples = scale_samples(np.dstack([gray] * 3), np.uint16, 0, 4095)
    samples = np.moveaxis(samples, 2, 0) if "planarconfig" in options else samples
    tifffile.imwrite(buffer := io.BytesIO(), samples, photometric="rgb", **options)
    assert_pixels_match(buffer.getvalue(), gray)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("shape", [(8, 12), (8, 12, 3)])
def test_16_bit_tiff_is_oriented_like_8_bit_tiff(orientation, shape):
    pixels = np.full(shape, 255, np.uint8)
    pixels[:3, :4] = 0
    options = {"extratags": [(274, "H", 1, orientation)], "resolution": (200, 100)}
    expected = load_page(encode_tiff((pixels, options)))
    actual = load_page(encode_tiff((pixels.astype(np.uint16), options)))
    assert actual.dpi == expected.dpi == ((100, 200) if orientation > 4 else (200, 100))
    assert np.array_equal(actual.pixels, expected.pixels)


def test_alpha_does_not_affect_color_range(gray):
    samples = scale_samples(np.dstack([gray] * 4), np.uint16, 30_000, 30_500)
    samples[..., 3] = 65535
    samples[:5] = 0
    expected = load_page(np.dstack([gray, (samples[..., 3] >> 8).astype(np.uint8)])).pixels
    assert_pixels_match(samples, expected)
    for extension in (".png", ".tif"):
        assert_pixels_match(cv2.imencode(extension, samples)[1].tobytes(), expected)


def test_16_bit_png_transparent_value_is_treated_as_alpha(gray):
    samples = scale_samples(gray, np.uint16, 30_000, 30_500)
    samples[:5] = 7
    expected = load_page(np.dstack([gray, np.where(samples == 7, 0, 255).astype(np.uint8)])).pixels
    assert_pixels_match(encode_image(Image.fromarray(samples), "PNG", transparency=7), expected)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1)])
def test_white_is_zero_tiff_is_not_negative(gray, dtype, white):
    data = encode_tiff((scale_samples(gray, dtype, white, 0), {"photometric": "miniswhite"}))
    assert_pixels_match(data, gray)
    assert_pixels_match(create_snapshot(Image.open(io.BytesIO(data)), 10**6, False), gray)


@pytest.mark.parametrize(
    ("dtype", "black", "white", "outlier", "region"),
    [
        (np.uint16, 0, 1023, 65535, np.s_[5, 5]),
        (np.uint16, 0, 1023, np.arange(20_000, 60_000, 4000), np.s_[5, :100:10]),
        (np.uint16, 0, 1023, 65535, np.s_[:12]),
        (np.uint16, 30_000, 30_500, 0, np.s_[:12]),
        (np.uint16, 30_000, 30_500, np.arange(0, 60_000, 1500), np.s_[5, :400:10]),
        (np.uint16, 30_000, 30_500, np.repeat([0, 65535], 6)[:, None], np.s_[:12]),
        (np.float32, 0, 1, -9999, np.s_[:12]),
        (np.float32, 0, 1, np.finfo(np.float32).min, np.s_[:, :12]),
        (np.float32, 0, 1, np.nan, np.s_[:12]),
        (np.float32, 300, 301, np.inf, np.s_[:12]),
    ],
)
def test_outliers_do_not_hide_text(gray, dtype, black, white, outlier, region):
    samples = scale_samples(gray, dtype, black, white)
    samples[region] = outlier
    assert read(encode_image(Image.fromarray(samples), "TIFF")).text == EXPECTED_TEXT


def test_bilevel_text_keeps_contrast_on_shaded_background(gray):
    background = np.linspace(55_000, 60_000, gray.shape[1])
    pixels = load_page(np.where(gray < 128, 0, background).astype(np.uint16)).pixels
    assert pixels[gray >= 128].min() - pixels[gray < 128].max() > 64


def test_noise_of_blank_page_is_not_amplified():
    samples = np.random.default_rng(0).normal(60_000, 100, (200, 300)).astype(np.uint16)
    pixels = load_page(samples).pixels
    assert pixels.mean() > 230
    assert pixels.std() < 6


@pytest.mark.parametrize("intensity", [0, 128, 255])
def test_reads_text_on_transparent_background(page, intensity):
    image = Image.new("RGB", page.size, (intensity,) * 3)
    image.putalpha(ImageOps.invert(page.convert("L")))
    assert read(encode_image(image, "PNG")).text == EXPECTED_TEXT


@pytest.mark.parametrize(
    ("orientation", "inverse"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_applies_exif_orientation(page, orientation, inverse, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    [result] = read(encode_image(page.transpose(Image.Transpose[inverse]), format, exif=exif)).pages
    assert (result.text, round(result.angle)) == (ENGLISH[0], 0)
    assert (result.width, result.height) == page.size


def test_second_mpo_frame_is_not_a_page(page):
    data = encode_image(page, "MPO", save_all=True, append_images=[render_page("preview")])
    assert read(data).text == EXPECTED_TEXT


def test_tiff_previews_and_masks_have_no_page_number():
    data = encode_tiff(
        (np.zeros((4, 5), np.uint8), {"subfiletype": 1}),
        (np.zeros((8, 10), np.uint8), {}),
        (np.zeros((8, 10), bool), {"subfiletype": 4, "photometric": "mask"}),
        (np.zeros((4, 5), np.uint8), {"extratags": [(255, "H", 1, 2)]}),
        (np.zeros((8, 20), np.uint8), {"subfiletype": 2}),
        (np.zeros((4, 10), np.uint8), {"subfiletype": 3}),
        (np.zeros((8, 30, 3), np.uint16), {}),
    )
    pages = load_pages(data, Options())
    assert [(page.number, page.size[0]) for page in pages] == [(1, 10), (2, 20), (3, 30)]
    assert load_page(data, pages="2").size == (20, 8)


def test_tiff_with_only_a_preview_is_read(gray):
    assert_pixels_match(encode_tiff((gray, {"subfiletype": 1})), gray)


def test_all_entry_points_read_16_bit_white_is_zero_tiff_with_preview(gray, tmp_path):
    samples = scale_samples(gray, np.uint16, 30_500, 30_000)
    path = tmp_path / "scan.tif"
    path.write_bytes(
        encode_tiff((samples, {"photometric": "miniswhite"}), (gray, {"subfiletype": 1}))
    )
    assert read(path).text == EXPECTED_TEXT
    assert subprocess.check_output([COMMAND, "read", path], text=True) == EXPECTED_TEXT
    with Image.open(path) as image:
        for source in (str(path), image):
            assert pytesseract.image_to_string(source).strip() == ENGLISH[0]


@pytest.mark.parametrize(
    ("tags", "options", "expected_dpi"),
    [
        ({"Make": "Camera"}, {}, (300, 300)),
        ({"Make": "Camera"}, {"dpi": (72, 72)}, (72, 72)),
        ({"XResolution": 72, "YResolution": 72}, {}, (72, 72)),
        ({"XResolution": 204, "YResolution": 98}, {}, (204, 98)),
        ({"XResolution": 100, "YResolution": 100, "ResolutionUnit": 3}, {}, (254, 254)),
        ({"XResolution": 100, "YResolution": 100, "ResolutionUnit": 1}, {}, (300, 300)),
    ],
)
def test_jpeg_resolution(page, tags, options, expected_dpi):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    data = encode_image(page, "JPEG", exif=exif, **options)
    for source in (data, Image.open(io.BytesIO(data)), Image.open(io.BytesIO(data)).copy()):
        assert load_page(source).dpi == expected_dpi


def test_anisotropic_image_is_resampled_and_boxes_use_input_coordinates(page):
    fax_size = page.width, page.height // 2
    fax = encode_image(page.resize(fax_size, Image.Resampling.BOX), "TIFF", dpi=(200, 100))
    [result] = read(fax).pages
    assert (result.text, result.height, result.dpi) == (ENGLISH[0], fax_size[1], (200, 100))
    expected_bottom = read(page).pages[0].lines[0].box.bottom / 2
    assert result.lines[0].box.bottom == pytest.approx(expected_bottom, abs=2)
    assert clean(fax).size == fax_size


def test_reads_each_source_type(page, tmp_path):
    path = tmp_path / "रसीद <&> (1).DAT"
    path.write_bytes(encode_image(page, "PNG"))
    array = np.asarray(page)
    with path.open("rb") as file:
        for source in (path, str(path), path.read_bytes(), file, page, array, array / 255):
            assert read(source).text == EXPECTED_TEXT


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_selects_page_ranges(format):
    first, *rest = map(render_page, ENGLISH)
    data = encode_image(first, format, save_all=True, append_images=rest)
    assert read(data).text == "\f".join(line + "\n" for line in ENGLISH)
    assert [(page.number, page.text) for page in read(data, pages="1,3-").pages] == [
        (number, ENGLISH[number - 1]) for number in (1, 3, 4)
    ]
    with pytest.raises(InputError, match="4 page"):
        read(data, pages="9")
    with pytest.raises(InputError, match="several pages"):
        clean(data)
    with pytest.raises(OptionError):
        read(data, pages="3-1")


def test_invalid_input_error_names_the_cause(page, tmp_path):
    deep_png = cv2.imencode(".png", np.asarray(page).astype(np.uint16))[1].tobytes()
    for source, cause in (
        (b"", "empty"),
        (b"plain words", "not an image"),
        (encode_image(page, "PNG")[:1500], "truncated"),
        (encode_image(page, "TIFF")[:1500], "truncated"),
        (deep_png[:1500], "truncated"),
        (b"%PDF-1.4 nothing more", "damaged"),
        (tmp_path / "absent.png", "no such file"),
        ("http://localhost/page.png", "no such file"),
        (42, "not a path"),
    ):
        with pytest.raises(InputError, match=cause):
            read(source)


@pytest.mark.parametrize("side", [13_000, 40_000])
def test_oversized_image_is_rejected_from_its_header(side, page):
    png = encode_image(page, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(LimitError, match="max-pixels"):
        read(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_max_pixels_is_inclusive(page):
    with pytest.raises(LimitError):
        read(page, max_pixels=page.width * page.height - 1)
    assert read(page, max_pixels=page.width * page.height).text == EXPECTED_TEXT


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "GIF", "AVIF"])
def test_pillow_limit_is_neither_applied_nor_changed(page, format, monkeypatch):
    data = encode_image(page, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert load_page(data).size == page.size
    with pytest.raises(LimitError):
        load_page(data, max_pixels=5000)
    assert Image.MAX_IMAGE_PIXELS == 1000
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))


def test_pdf_output_ignores_pillow_limit(page, monkeypatch):
    data = encode_image(page, "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert data in pytesseract.image_to_pdf_or_hocr(data)


def test_pillow_limit_still_applies_in_other_threads(page, monkeypatch):
    data = encode_image(page, "PNG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with ThreadPoolExecutor(1) as executor, override_pillow_limit():
        assert Image.open(io.BytesIO(data)).size == page.size
        error = executor.submit(Image.open, io.BytesIO(data)).exception()
    assert isinstance(error, Image.DecompressionBombError)
