"""The pytesseract drop-in, compared with pytesseract itself."""

import inspect
import io
import os
from xml.etree import ElementTree

import numpy as np
import pytesseract as stock
import pytest
from PIL import Image, ImageOps
from rendering import ENGLISH, HINDI, compute_error_rate, draw_line, render_page

from ocr_plugins import pytesseract as dropin
from ocr_plugins.integrations.config import parse_config
from ocr_plugins.tesseract.packs import find_installed_packs

EXECUTABLE_CONFIG = "--psm 6 -c textord_heavy_nr=0"
FUNCTIONS = [name for name in dir(stock) if name.startswith(("image_", "run_", "get_"))]


@pytest.fixture(scope="module")
def page():
    return render_page(*ENGLISH * 2)


def test_all_ten_functions_have_same_parameters():
    assert len(FUNCTIONS) == 10
    for name in FUNCTIONS:
        expected, actual = (
            inspect.signature(getattr(module, name)).parameters.values()
            for module in (stock, dropin)
        )
        assert [(p.name, p.default) for p in actual] == [(p.name, p.default) for p in expected]


@pytest.mark.parametrize(
    "name", ["image_to_string", "image_to_data", "image_to_boxes", "image_to_osd"]
)
@pytest.mark.parametrize(
    "output_type", [stock.Output.STRING, stock.Output.BYTES, stock.Output.DICT]
)
def test_results_have_same_structure(page, name, output_type):
    expected, actual = (
        getattr(module, name)(page, output_type=output_type) for module in (stock, dropin)
    )
    assert type(actual) is type(expected)
    if output_type == stock.Output.DICT:
        assert {key: type(value) for key, value in actual.items()} == {
            key: type(value) for key, value in expected.items()
        }
        assert len(str(actual)) == pytest.approx(len(str(expected)), rel=0.1)
    else:
        assert len(actual.splitlines()[0].split()) == len(expected.splitlines()[0].split())
        assert len(actual.split()) == pytest.approx(len(expected.split()), rel=0.05)


def test_text_and_data_match_on_clean_page(page):
    assert dropin.image_to_string(page).split() == stock.image_to_string(page).split()
    expected, actual = (
        module.image_to_data(page, output_type="data.frame") for module in (stock, dropin)
    )
    assert actual.dtypes.equals(expected.dtypes)
    assert (actual[actual.level < 5].conf == -1).all()
    boxes = [
        table[table.level == 5][["left", "top", "width", "height"]].to_numpy()
        for table in (actual, expected)
    ]
    # a few of Tesseract's boxes are wrong
    assert (abs(boxes[0] - boxes[1]).max(axis=1) <= 4).mean() > 0.95


def is_word(element):
    return element.get("class") == "ocrx_word" or element.get("CONTENT")


def test_markup_and_multiple_outputs(page):
    for render_markup in (
        lambda module: module.image_to_pdf_or_hocr(page, extension="hocr"),
        lambda module: module.image_to_alto_xml(page),
    ):
        expected, actual = (
            ElementTree.fromstring(render_markup(module)) for module in (stock, dropin)
        )
        assert actual.tag == expected.tag
        words, expected_words = (
            [element.get("CONTENT") or element.text for element in root.iter() if is_word(element)]
            for root in (actual, expected)
        )
        assert words == expected_words == " ".join(ENGLISH * 2).split()
        assert {element.get("class") for element in actual.iter()} <= {
            element.get("class") for element in expected.iter()
        }
    for extensions in (["txt", "hocr", "pdf"], ["txt", "box", "hocr"]):
        expected, actual = (
            module.run_and_get_multiple_output(page, extensions) for module in (stock, dropin)
        )
        assert list(map(type, actual)) == list(map(type, expected))
    assert dropin.run_and_get_output(page, "txt") == dropin.image_to_string(page)
    assert dropin.get_languages() == sorted(stock.get_languages())
    assert dropin.get_tesseract_version() == stock.get_tesseract_version()


@pytest.mark.parametrize(
    "config", ["", "--psm 6", "-c preserve_interword_spaces=1", EXECUTABLE_CONFIG]
)
def test_language_is_detected_for_pipeline_and_executable(mixed, config):
    assert (
        compute_error_rate(dropin.image_to_string(mixed, config=config), *ENGLISH[:2], HINDI) < 0.03
    )


def test_lang_restricts_packs(mixed):
    for text in (
        dropin.image_to_string(mixed, "eng"),
        dropin.image_to_string(mixed, config="-l eng"),
    ):
        assert text.startswith(ENGLISH[0])
        assert not any("\u0900" <= character <= "\u097f" for character in text)


def test_whitelist_on_cropped_field():
    assert (
        dropin.image_to_string(
            render_page("No. 40517"), config="--psm 7 -c tessedit_char_whitelist=0123456789"
        )
        .strip()
        .endswith("40517")
    )
    text = dropin.image_to_string(render_page("Room 12"), config="-c tessedit_char_whitelist=12")
    assert "12" in text
    assert set(text) <= set("12 \n")


@pytest.mark.parametrize("mode", ["", "--psm 7"])
def test_whitelist_extracts_number_from_sentence(mode):
    config = f"{mode} -c tessedit_char_whitelist=0123456789"
    assert (
        dropin.image_to_string(render_page("Order number 77310"), config=config).strip() == "77310"
    )


@pytest.mark.parametrize(
    "config",
    ["--psm 2", "--psm 5", "--oem 0", "digits", "-c textord_heavy_nr=1", "--loglevel OFF"],
)
def test_unsupported_config_is_delegated_to_executable(config):
    assert parse_config(config).needs_tesseract


@pytest.mark.parametrize("config", ["", "--psm 6", EXECUTABLE_CONFIG])
def test_missing_pack_does_not_abort(mixed, only_packs, config):
    assert ENGLISH[0] in dropin.image_to_string(
        mixed, config=f"{config} --tessdata-dir {only_packs('eng')}"
    )


def test_executable_finds_packs_in_user_directory(mixed, only_packs, monkeypatch):
    directory = only_packs("hin")
    (directory / "hin.traineddata").rename(directory / "own.traineddata")
    monkeypatch.setattr("ocr_plugins.tesseract.packs.get_user_directory", lambda: directory)
    assert HINDI.split()[1] in dropin.image_to_string(mixed, "own+eng", EXECUTABLE_CONFIG)


def test_text_file_is_list_of_images(mixed_file, tmp_path):
    (tmp_path / "list.txt").write_text(f"{mixed_file}\n{mixed_file}\n")
    table = dropin.image_to_data(str(tmp_path / "list.txt"), output_type="data.frame")
    assert table[table.text == "morning"].page_num.tolist() == [1, 2]


def test_dpi_sets_pdf_page_size(page):
    assert f"/MediaBox [0 0 {page.width}.000".encode() in dropin.image_to_pdf_or_hocr(
        page, config="--dpi 72"
    )


def test_errors_have_pytesseract_types(page, monkeypatch):
    for arguments in (
        (page, "xyz+eng"),
        ("absent.png",),
        (io.BytesIO(b"words"),),
        (page, None, "--dpi many"),
    ):
        with pytest.raises(stock.TesseractError):
            dropin.image_to_string(*arguments)
    with pytest.raises(TypeError):
        dropin.image_to_string(None)
    with pytest.raises(RuntimeError, match="timeout") as raised:
        dropin.image_to_string(page, timeout=1e-6)
    assert raised.type is RuntimeError
    monkeypatch.setattr(dropin.pytesseract, "tesseract_cmd", "no-such-tesseract")
    monkeypatch.setenv("XDG_DATA_HOME", "/nonexistent")
    monkeypatch.delenv("TESSDATA_PREFIX", raising=False)
    with pytest.raises(stock.TesseractNotFoundError):
        dropin.image_to_string(Image.new("L", (9, 9)))


@pytest.mark.parametrize(
    "arguments",
    [
        {"config": None},
        {"lang": "eng+~hin"},
        {"lang": "eng+"},
        {"lang": "eng+equ"},
        {"config": "-c tessedit_char_whitelists=1 -c no_such_variable=1"},
    ],
)
def test_arguments_accepted_by_pytesseract_are_accepted(arguments):
    assert dropin.image_to_string(render_page(ENGLISH[0]), **arguments).strip() == ENGLISH[0]
    assert "morning" in dropin.image_to_data(render_page(ENGLISH[0]), **arguments)


def test_user_patterns_file_is_reloaded(tmp_path):
    patterns, field = tmp_path / "patterns", render_page("40517")
    patterns.write_text("\\d\\d\\d\\d\\d\n")
    assert dropin.image_to_string(field, config=f"--user-patterns {patterns}").strip() == "40517"
    patterns.unlink()
    with pytest.raises(stock.TesseractError, match="patterns"):
        dropin.image_to_string(field, config=f"--user-patterns {patterns}")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_use_stored_pixel_coordinates_for_any_exif_orientation(orientation):
    upright, exif = render_page(ENGLISH[0]).convert("L"), Image.Exif()
    exif[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    upright.info["exif"] = exif.tobytes()
    stored = ImageOps.exif_transpose(upright)
    exif[0x0112] = orientation
    stored.save(file := io.BytesIO(), "PNG", exif=exif)
    table = dropin.image_to_data(Image.open(file), output_type="data.frame")
    assert (table.width[0], table.height[0]) == stored.size
    words = table[table.level == 5]
    assert words.text.tolist() == ENGLISH[0].split()
    for word in words.itertuples():
        stored.paste(
            255,
            (word.left - 1, word.top - 1, word.left + word.width + 1, word.top + word.height + 1),
        )
    assert np.asarray(stored).min() > 100  # the boxes covered all foreground pixels


@pytest.mark.parametrize("size", [20, 32, 90])
def test_word_boxes_are_tight(size):
    page = Image.new("L", (size * 5, size * 2), 255)
    draw_line(page, (size // 2, size * 1.3), "This", size)
    table = dropin.image_to_data(page, output_type="dict")
    left, top, right, bottom = page.point(lambda intensity: intensity < 128).getbbox()
    actual = [table[side][-1] for side in ("left", "top", "width", "height")]
    assert actual == pytest.approx([left, top, right - left, bottom - top], abs=max(1, size // 40))


def test_osd_is_delegated_to_executable(page):
    assert dropin.image_to_osd(page) == stock.image_to_osd(page)
    assert "Script: Latin" in dropin.image_to_osd(page)


def test_multiple_outputs_match_single_output_functions(page):
    assert dropin.run_and_get_multiple_output(page, ["tsv", "box", "txt"]) == [
        function(page)
        for function in (dropin.image_to_data, dropin.image_to_boxes, dropin.image_to_string)
    ]


def test_inner_pytesseract_module_is_importable(monkeypatch):
    from ocr_plugins.pytesseract.pytesseract import LANG_PATTERN, image_to_string

    assert (image_to_string, LANG_PATTERN) == (
        dropin.image_to_string,
        stock.pytesseract.LANG_PATTERN,
    )
    assert dropin.get_languages.__wrapped__() == dropin.get_languages(cached=True)
    assert dropin.get_tesseract_version.__wrapped__() == stock.get_tesseract_version()
    monkeypatch.setattr(dropin.pytesseract, "tesseract_cmd", "elsewhere")
    assert stock.pytesseract.tesseract_cmd == "elsewhere"


def test_executable_needs_no_symlinks_or_configs_in_pack_directory(page, only_packs, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(only_packs("eng")))
    monkeypatch.delattr(os, "symlink")  # Windows allows it only to administrators
    assert b"morning" in dropin.image_to_pdf_or_hocr(page, nice=1, extension="hocr")


def test_tesseract_4_packs_are_found(only_packs, tmp_path, monkeypatch):
    directory, executable = only_packs("tha"), tmp_path / "tesseract"
    # Output of 4.1.1: no directory in the list header, and an error for the pack given to `-l`.
    executable.write_text(
        f'#!/bin/sh\necho "Error opening data file {directory}/${{3:-eng}}.traineddata" >&2\n'
        'printf "List of available languages (1):\\ntha\\n"\n'
    )
    executable.chmod(0o755)
    monkeypatch.setattr(dropin.pytesseract, "tesseract_cmd", str(executable))
    assert find_installed_packs()["tha"] == directory / "tha.traineddata"


def test_env_sets_pack_directory_for_one_call(only_packs):
    page, env = render_page(HINDI), {"TESSDATA_PREFIX": str(only_packs("eng"))}
    with pytest.raises(stock.TesseractError, match="hin"):
        dropin.image_to_string(page, "hin", env=env)
    assert (
        compute_error_rate(
            dropin.image_to_string(page, "hin", env={"OMP_THREAD_LIMIT": "1"}), HINDI
        )
        < 0.05
    )


def test_env_is_passed_to_executable(page, tmp_path, monkeypatch):
    executable = tmp_path / "tesseract"
    executable.write_text(f'#!/bin/sh\nprintf %s "$MARK" >>{tmp_path}/seen\nexec tesseract "$@"\n')
    executable.chmod(0o755)
    monkeypatch.setattr(stock.pytesseract, "tesseract_cmd", str(executable))
    assert dropin.image_to_boxes(page, env={"MARK": "here"})
    assert (tmp_path / "seen").read_text() == "here"
