"""Option values are normalized if unambiguous, and rejected otherwise."""

import math

import pytest
from rendering import ENGLISH, render_page, run_command

from ocr_plugins import OptionError, Options, read
from ocr_plugins.execution.inference import MODEL_DIRECTORY


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pack": {"Devanagari": "mar"}}, {"pack": {"Deva": "mar"}}),
        ({"pack": {"bangla": "asm"}}, {"pack": {"Beng": "asm"}}),
        ({"pages": 1}, {"pages": "1"}),
        ({"pages": range(2, 4)}, {"pages": "2,3"}),
        ({"timeout": math.inf}, {"timeout": 0}),
        ({"timeout": None}, {"timeout": 0}),
        ({"lang": ["hin", "eng"]}, {"lang": "hin+eng"}),
        ({"disable": "block_cnn"}, {"disable": ("block_cnn",)}),
        ({"variables": {"load_system_dawg": False}}, {"variables": {"load_system_dawg": "0"}}),
    ],
)
def test_unambiguous_value_is_normalized(options, expected):
    assert expected.items() <= vars(Options(**options)).items()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"layout": "lines"}, "layout must be one of"),
        ({"pack": {"Hindustani": "hin"}}, "name or code"),
        ({"pack": {"Olck": "hin"}}, "Olck"),
        ({"pack": "hin"}, "name or code"),
        ({"model": MODEL_DIRECTORY / "scripts.onnx", "router": "block"}, "block"),
        ({"model": MODEL_DIRECTORY / "textmap.onnx"}, "not a script classifier"),
        ({"model": MODEL_DIRECTORY / "blocks.onnx"}, "not a script classifier"),
        ({"method": "paper", "layout": "line"}, "paper"),
        ({"variables": {"textord_heavy_nr": 1}}, "no effect"),
        ({"variables": {"user_words_file": "absent"}}, "absent"),
        ({"pages": 1.5}, "pages"),
        ({"timeout": math.nan}, "timeout"),
        ({"jobs": "two"}, "jobs"),
    ],
)
def test_invalid_option_is_rejected(options, expected_message):
    with pytest.raises(OptionError, match=expected_message):
        read(render_page(ENGLISH[0]), **options)


def test_pack_option_accepts_full_script_name(mixed):
    assert read(mixed, pack={"Devanagari": "mar"}).words[-1].lang == "mar"


def test_infinite_timeout_works_in_workers(tmp_path):
    render_page(ENGLISH[0]).save(
        tmp_path / "two.tif", save_all=True, append_images=[render_page(ENGLISH[1])]
    )
    process = run_command("read", tmp_path / "two.tif", "--timeout", "inf", "--jobs", 1)
    assert (process.stdout, process.stderr) == (f"{ENGLISH[0]}\n\f{ENGLISH[1]}\n", "")
