"""Parsing Tesseract's options into those of the pipeline and those that need the executable."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytesseract.pytesseract import split_config

from ocr_plugins.integrations.tesseract_arguments import EXTENSION_BY_CONFIG, is_enabled
from ocr_plugins.options import LAYOUT_BY_PSM, Layout, Options
from ocr_plugins.tesseract.engines import is_tesseract_variable
from ocr_plugins.tesseract.missing import warn_once

type Environment = Mapping[str, str] | None  # added to that of the `tesseract` executable
_LSTM_MODES = ("1", "3")
_RECOGNITION_VARIABLE_PREFIXES = (
    "tessedit_char_",
    "load_",
    "user_words_",
    "user_patterns_",
    "language_model_penalty_",
    "preserve_interword_spaces",
)
# The caller selects the writers, and the pipeline writes no debug output.
_IGNORED_VARIABLES = (*(f"tessedit_create_{name}" for name in EXTENSION_BY_CONFIG), "debug_file")
# Tesseract's defaults for output details that the pipeline does not have.
_DEFAULT_SETTINGS = {("hocr_font_info", "0"), ("hocr_char_boxes", "0")}
# These guide Tesseract's layout analysis, and recognize nothing.
_NON_LANGUAGE_PACKS = ("equ", "osd")


@dataclass(frozen=True)
class Config:
    """Tesseract's parsed options."""

    lang: str | None = None
    tessdata_dir: Path | None = None
    dpi: float | None = None
    layout: Layout = "page"
    variables: dict[str, str] = field(default_factory=dict)
    needs_tesseract: bool = False
    other_arguments: tuple[str, ...] = ()  # the arguments, without `-l`
    environment: Environment = None
    page_separator: str = "\f"  # in plain text
    is_text_only_pdf: bool = False

    def create_options(self, default_lang: str | None = None, timeout: float = 0) -> Options:
        """Return the pipeline's options, with `default_lang` if there is no `-l`."""
        return Options(
            lang=normalize_lang(self.lang or default_lang or "auto"),
            tessdata_dir=self.tessdata_dir,
            layout=self.layout,
            variables=self.variables,
            timeout=timeout,
        )


def parse_config(config: str | None, env: Environment = None) -> Config:
    """Parse pytesseract's `config` string and `env`, as `parse_arguments` does."""
    return parse_arguments(split_config(config or ""), env)


def parse_arguments(arguments: Sequence[str], env: Environment = None) -> Config:
    """Parse `arguments` and `env`. Raise `ValueError` or `argparse.ArgumentError` if malformed."""
    language_parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False
    )
    language_parser.add_argument("-l")
    language_arguments, others = language_parser.parse_known_args(arguments)

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--psm", type=int, default=3)
    parser.add_argument("--oem", default="3")
    parser.add_argument("--dpi", type=float)
    parser.add_argument(
        "--tessdata-dir", type=Path, default=(env or {}).get("TESSDATA_PREFIX") or None
    )
    parser.add_argument("--user-words", dest="user_words_file")
    parser.add_argument("--user-patterns", dest="user_patterns_file")
    parser.add_argument("-c", action="append", default=[])
    known, unknown = parser.parse_known_args(others)

    variables = _drop_unknown_variables(dict(setting.split("=", 1) for setting in known.c))
    variables |= {
        name: path for name, path in vars(known).items() if name.endswith("_file") and path
    }
    recognition = {
        name: value
        for name, value in variables.items()
        if name.startswith(_RECOGNITION_VARIABLE_PREFIXES)
    }
    page_separator = variables.pop("page_separator", Config.page_separator)
    is_text_only_pdf = is_enabled(variables.pop("textonly_pdf", ""))
    changed_names = {name for name, _ in variables.items() - _DEFAULT_SETTINGS}
    unsupported = unknown or changed_names - {*recognition, *_IGNORED_VARIABLES}
    is_supported = known.psm in LAYOUT_BY_PSM and known.oem in _LSTM_MODES and not unsupported
    layout = LAYOUT_BY_PSM.get(known.psm, "page")
    return Config(
        language_arguments.l,
        known.tessdata_dir,
        known.dpi,
        layout,
        recognition,
        not is_supported,
        (*others,),
        env,
        page_separator,
        is_text_only_pdf,
    )


def normalize_lang(lang: str) -> str:
    """Convert Tesseract's `-l` value `lang`: drop a trailing `+`, `~excluded` packs, `equ` and `osd`."""
    names = lang.split("+")
    excluded = {"", *_NON_LANGUAGE_PACKS, *(name[1:] for name in names if name.startswith("~"))}
    return "+".join(name for name in names if name.lstrip("~") not in excluded) or lang


def _drop_unknown_variables(variables: dict[str, str]) -> dict[str, str]:
    """Return the `variables` that exist, and warn about the others, as Tesseract does."""
    for name in variables:
        if not is_tesseract_variable(name):
            warn_once(f"Tesseract has no variable named {name}; it is ignored")
    return {name: value for name, value in variables.items() if is_tesseract_variable(name)}
