"""pytesseract's API, with cleaning and automatic language: `from ocr_plugins import pytesseract`.

`lang=None` or `"auto"` chooses the packs; any other `lang` limits the choice to those that it
names. The other parameters are pytesseract's.
"""

import io
import sys
from collections.abc import Callable
from csv import QUOTE_NONE
from types import ModuleType
from typing import Any

import tesserocr
from packaging.version import Version
from pytesseract import (
    ALTONotSupported,
    Output,
    TesseractError,
    TesseractNotFoundError,
    TSVNotSupported,
    __version__,
)
from pytesseract import pytesseract as _stock

from ocr_plugins.errors import OptionError
from ocr_plugins.integrations.config import Environment, parse_config
from ocr_plugins.integrations.dropin import FORMAT_BY_EXTENSION, requires_executable, run_request
from ocr_plugins.loading import Source
from ocr_plugins.tesseract.packs import find_installed_packs

__all__ = [
    "ALTONotSupported", "Output", "TSVNotSupported", "TesseractError", "TesseractNotFoundError",
    "__version__", "get_languages", "get_tesseract_version", "image_to_alto_xml", "image_to_boxes",
    "image_to_data", "image_to_osd", "image_to_pdf_or_hocr", "image_to_string", "pytesseract",
    "run_and_get_multiple_output", "run_and_get_output",
]  # fmt: skip


def image_to_string(
    image: Source,
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    output_type: str = Output.STRING,
    timeout: float = 0,
    env: Environment = None,
) -> Any:
    """Return the text of `image`."""
    [text] = run_request(image, ["txt"], lang, config, nice, timeout, env)
    return _convert_output(text, output_type, lambda text: {"text": text})


def image_to_data(
    image: Source,
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    output_type: str = Output.STRING,
    timeout: float = 0,
    pandas_config: dict[str, Any] | None = None,
    env: Environment = None,
) -> Any:
    """Return Tesseract's TSV table of the blocks, lines and words of `image`."""
    [table] = run_request(
        image, ["tsv"], lang, _add_output_setting(config, "tsv"), nice, timeout, env
    )
    if output_type != Output.DATAFRAME:
        return _convert_output(table, output_type, lambda text: _stock.file_to_dict(text, "\t", -1))
    if not _stock.pandas_installed:
        raise _stock.PandasNotSupported
    return _stock.pd.read_csv(
        io.BytesIO(table), **{"quoting": QUOTE_NONE, "sep": "\t"} | (pandas_config or {})
    )


def image_to_boxes(
    image: Source,
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    output_type: str = Output.STRING,
    timeout: float = 0,
    env: Environment = None,
) -> Any:
    """Return each character's box, with y from the bottom, from the `tesseract` executable."""
    [boxes] = run_request(
        image, ["box"], lang, _add_output_setting(config, "box"), nice, timeout, env
    )
    return _convert_output(
        boxes,
        output_type,
        lambda text: _stock.file_to_dict(f"char left bottom right top page\n{text}", " ", 0),
    )


def image_to_osd(
    image: Source,
    lang: str | None = "osd",
    config: str = "",
    nice: int = 0,
    output_type: str = Output.STRING,
    timeout: float = 0,
    env: Environment = None,
) -> Any:
    """Return the orientation and script of `image`, from the `tesseract` executable."""
    [osd] = run_request(
        image,
        ["osd"],
        "osd" if lang in (None, "auto") else lang,
        f"--psm 0 {config or ''}",
        nice,
        timeout,
        env,
    )
    return _convert_output(osd, output_type, _stock.osd_to_dict)


def image_to_pdf_or_hocr(
    image: Source,
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    extension: str = "pdf",
    timeout: float = 0,
    env: Environment = None,
) -> bytes:
    """Return a searchable PDF of `image`, or hOCR, as `extension` selects."""
    if extension not in ("pdf", "hocr"):
        raise ValueError(f"Unsupported extension: {extension}")
    return run_request(
        image, [extension], lang, _add_output_setting(config, extension), nice, timeout, env
    )[0]


def image_to_alto_xml(
    image: Source,
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    timeout: float = 0,
    env: Environment = None,
) -> bytes:
    """Return the text of `image` as ALTO 3."""
    return run_request(
        image, ["xml"], lang, _add_output_setting(config, "xml"), nice, timeout, env
    )[0]


def run_and_get_output(
    image: Source,
    extension: str = "",
    lang: str | None = None,
    config: str = "",
    nice: int = 0,
    timeout: float = 0,
    return_bytes: bool = False,
    env: Environment = None,
) -> str | bytes:
    """Return the output that Tesseract would write for `extension`."""
    [output] = run_request(image, [extension or "txt"], lang, config, nice, timeout, env)
    return output if return_bytes else output.decode()


def run_and_get_multiple_output(
    image: Source,
    extensions: list[str],
    lang: str | None = None,
    nice: int = 0,
    timeout: float = 0,
    return_bytes: bool = False,
    env: Environment = None,
) -> list[str | bytes]:
    """Return an output for each of `extensions`. Those of the pipeline share one recognition."""
    pipeline_extensions = (
        [] if nice else [extension for extension in extensions if extension in FORMAT_BY_EXTENSION]
    )
    outputs = (
        dict(
            zip(
                pipeline_extensions,
                run_request(image, pipeline_extensions, lang, "", nice, timeout, env),
                strict=True,
            )
        )
        if pipeline_extensions
        else {}
    )
    for extension in extensions:
        if extension not in outputs:
            config = _add_output_setting("", extension)
            [outputs[extension]] = run_request(image, [extension], lang, config, nice, timeout, env)
    return [
        outputs[extension]
        if return_bytes or extension in ("pdf", "hocr")
        else outputs[extension].decode()
        for extension in extensions
    ]


@_stock.run_once  # type: ignore[untyped-decorator]
def get_languages(config: str = "") -> list[str]:
    """Return the installed packs, from all pack directories or the one in `config`."""
    try:
        packs = find_installed_packs(parse_config(config).tessdata_dir)
    except OptionError:
        return []
    return sorted(filter(_stock.LANG_PATTERN.match, packs)) or list(_stock.get_languages(config))


@_stock.run_once  # type: ignore[untyped-decorator]
def get_tesseract_version() -> Version:
    """Return the version of the `tesseract` executable or, without one, of the in-process engine."""
    try:
        return Version(str(_stock.get_tesseract_version()))
    except TesseractNotFoundError:
        if requires_executable():
            raise
        return Version(tesserocr.tesseract_version().split()[1])


def _convert_output(output: bytes, output_type: str, to_dict: Callable[[str], Any]) -> Any:
    converters: dict[str, Callable[[bytes], Any]] = {
        Output.BYTES: bytes,
        Output.STRING: bytes.decode,
        Output.DICT: lambda output: to_dict(output.decode()),
    }
    return converters[output_type](output)


def _add_output_setting(config: str | None, extension: str) -> str:
    """Add the setting for `extension` to `config`. Tesseract takes no option after a config file name."""
    setting = _stock.EXTENTION_TO_CONFIG.get(extension)
    parts = [config or "", f"-c {setting}" if setting else ""]
    return " ".join(parts if extension == "box" else parts[::-1])


class _InnerModuleAlias(ModuleType):
    """pytesseract has an inner module of the same name, where callers set `tesseract_cmd`.

    This module serves as both, and delegates the names that it lacks to pytesseract.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(_stock, name)

    tesseract_cmd = property(
        lambda _: _stock.tesseract_cmd,
        lambda _, executable: setattr(_stock, "tesseract_cmd", executable),
        lambda _: delattr(_stock, "tesseract_cmd"),
    )


pytesseract: Any = sys.modules.setdefault(f"{__name__}.pytesseract", sys.modules[__name__])
pytesseract.__class__ = _InnerModuleAlias
