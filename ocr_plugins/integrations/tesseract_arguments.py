"""Tesseract's command line: options, the image, the output base, more options, then config files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocr_plugins.errors import OptionError
from ocr_plugins.tesseract.missing import warn_once

# In the order in which Tesseract writes the outputs.
EXTENSION_BY_CONFIG = {"hocr": "hocr", "alto": "xml", "tsv": "tsv", "pdf": "pdf", "txt": "txt"}
_QUERY_OPTIONS = (
    "-h --help --help-extra --help-psm --help-oem -v --version --list-langs --print-parameters "
    "--print-fonts-table"
).split()
_VALUE_OPTIONS = (
    "-l -c --psm --oem --dpi --tessdata-dir --user-words --user-patterns --loglevel".split()
)
# A mode's number is its index.
_MODE_NAMES = {
    "--psm": (
        "osd_only auto_osd auto_only auto single_column single_block_vert_text single_block "
        "single_line single_word circle_word single_char sparse_text sparse_text_osd raw_line"
    ).split(),
    "--oem": "tesseract_only lstm_only tesseract_lstm_combined default".split(),
}
_LOG_LEVELS = "ALL TRACE DEBUG INFO WARN ERROR FATAL OFF".split()


@dataclass
class CommandLine:
    """The arguments of one run."""

    image: str | None = None
    output_base: str | None = None
    queries: list[str] = field(default_factory=list)  # options that print instead of recognizing
    options: dict[str, str] = field(default_factory=dict)  # the last value of each, except `-c`
    variables: dict[str, str] = field(default_factory=dict)  # of `-c`
    config_names: Sequence[str] = ()

    @property
    def tessdata_dir(self) -> Path | None:
        return Path(name) if (name := self.options.get("--tessdata-dir")) else None

    def format_options(self, *omitted_options: str) -> list[str]:
        """Return the options and variables as arguments, without `omitted_options`."""
        pairs = [pair for pair in self.options.items() if pair[0] not in omitted_options]
        pairs += [("-c", f"{name}={value}") for name, value in self.variables.items()]
        return [argument for pair in pairs for argument in pair]


def parse_command_line(arguments: Sequence[str]) -> CommandLine:
    """Parse `arguments` as Tesseract does. Raise `OptionError` for one that it rejects."""
    command_line, remaining = CommandLine(), list(arguments)
    while remaining and (command_line.output_base is None or remaining[0].startswith("-")):
        argument = remaining.pop(0)
        if command_line.image is not None and command_line.output_base is None:
            command_line.output_base = argument
        elif argument in _QUERY_OPTIONS:
            command_line.queries.append(argument)
        elif argument == "-c" and remaining:
            name, separator, value = remaining.pop(0).partition("=")
            if not separator:
                raise OptionError(f"-c requires name=value, got {name!r}")
            command_line.variables[name] = value
        elif argument in _VALUE_OPTIONS and remaining:
            command_line.options[argument] = _normalize_value(argument, remaining.pop(0))
        elif command_line.image is None:
            command_line.image = argument
        else:
            raise OptionError(f"unknown command line argument '{argument}'")
    command_line.config_names = remaining
    return command_line


def load_config_variables(names: Iterable[str], directories: Sequence[Path]) -> dict[str, str]:
    """Return the variables that the config files `names` set. Warn about a missing file.

    A name is a file in `configs` or `tessconfigs` of the pack `directories`, or else a path.
    """
    variables = {}
    for name in names:
        if name in EXTENSION_BY_CONFIG:  # these work without Tesseract's files
            variables[f"tessedit_create_{name}"] = "1"
            continue
        paths = [
            directory / subdirectory / name
            for directory in directories
            for subdirectory in ("configs", "tessconfigs")
        ]
        if path := next(filter(Path.is_file, [*paths, Path(name)]), None):
            text = path.read_text("utf-8-sig", "replace")
            variables |= dict(re.findall(r"^([^#\s]\S*)[ \t]*(.*)$", text, re.MULTILINE))
        else:
            warn_once(f"cannot open the config file {name}; it is ignored")
    return variables


def is_enabled(value: str) -> bool:
    """Return whether Tesseract parses `value` as true."""
    return value.startswith(("1", "t", "T", "y", "Y"))


def _normalize_value(option: str, value: str) -> str:
    if names := _MODE_NAMES.get(option):
        numbers = [str(number) for number in range(len(names))]
        if value not in (*numbers, *names):
            raise OptionError(f"{option} must be between 0 and {numbers[-1]}, got {value!r}")
        return str(names.index(value)) if value in names else value
    if option == "--loglevel" and value not in _LOG_LEVELS:
        raise OptionError(f"--loglevel must be one of {', '.join(_LOG_LEVELS)}, got {value!r}")
    if option == "--dpi":  # Tesseract takes the leading digits; 0 leaves the image's resolution
        return re.split(r"\D", value)[0] or "0"
    return value
