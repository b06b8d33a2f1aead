"""The arguments that several commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token

from ocr_plugins.errors import OptionError
from ocr_plugins.options import LAYOUT_BY_PSM, Options


def _parse_pairs(_: Any, tokens: Sequence[Token]) -> dict[str, str]:
    if invalid := [token.value for token in tokens if "=" not in token.value]:
        raise ValueError(f"{invalid[0]} is not of the form NAME=VALUE")
    return dict(token.value.split("=", 1) for token in tokens)


Inputs = Annotated[
    list[Path],
    Parameter(
        help="Images, PDFs or directories of them; `-` is standard input.",
        allow_leading_hyphen=False,
    ),
]
Output = Annotated[
    Path | None,
    Parameter(
        alias="-o",
        allow_leading_hyphen=True,
        help="A directory for the results, or the file for one. `-` is standard output.",
    ),
]
Formats = Annotated[
    tuple[str, ...],
    Parameter(
        alias="-f",
        show_default=False,
        help="`txt`, `md`, `csv`, `json`, `tsv`, `hocr`, `alto` or `pdf`; repeat it or use commas for "
        "several. By default `txt`, or the format of the suffix of `-o`.",
    ),
]
_PAIRS = Parameter(
    converter=_parse_pairs, accepts_keys=False, n_tokens=1, allow_repeating=True, show_default=False
)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadArguments(Options):
    lang: Annotated[str, Parameter(alias="-l")] = Options.lang
    pack: Annotated[Mapping[str, str], _PAIRS] = field(default_factory=dict)
    variables: Annotated[Mapping[str, str], _PAIRS, Parameter(alias="-c")] = field(
        default_factory=dict
    )
    psm: int | None = None
    """Tesseract's page segmentation mode, in place of `--layout`: 1, 3, 11 and 12 are `page`, 4 and
    6 are `rows`, and 7, 8, 10 and 13 are `line`."""

    def __post_init__(self) -> None:
        """Skip validation, which `to_options` does, since cyclopts would wrap an error raised here."""

    def to_options(self) -> Options:
        """Return plain `Options`, which a worker can unpickle without importing cyclopts."""
        values = dict(vars(self))
        if (psm := values.pop("psm")) is not None:
            if psm not in LAYOUT_BY_PSM:
                raise OptionError(f"`--psm` must be one of {sorted(LAYOUT_BY_PSM)}, got {psm}")
            if self.layout not in (Options.layout, LAYOUT_BY_PSM[psm]):
                raise OptionError(
                    f"`--psm {psm}` and `--layout {self.layout}` contradict each other"
                )
            values["layout"] = LAYOUT_BY_PSM[psm]
        return Options(**values)


@Parameter(name="*", group="Batches")
@dataclass(frozen=True, kw_only=True)
class BatchArguments:
    resume: bool = False
    """Skip the inputs whose outputs are finished and up to date."""
    overwrite: bool = False
    """Replace files that ocr-plugins did not write, or that have changed since."""
    report: Path | None = None
    """Write each input's outcome, and the summary, to this file as JSON Lines."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers see the same files."""
    verbose: bool = False
    """Show the traceback of each failure."""
    debug: bool = False
    """Show debug log messages, including those of worker processes."""


DEFAULT_READ_ARGUMENTS, DEFAULT_BATCH_ARGUMENTS = ReadArguments(), BatchArguments()


def select_formats(arguments: Sequence[str], output: Path | None) -> tuple[str, ...]:
    """Return the formats that the `--format` `arguments` name, or else that of the file `output`."""
    from ocr_plugins.formats import WRITERS, get_writer_class

    names = [name.replace("text", "txt") for argument in arguments for name in argument.split(",")]
    if not names and output and not output.is_dir():
        names = [name for name, writer in WRITERS.items() if writer.suffix == output.suffix.lower()]
    return tuple(name for name in dict.fromkeys(names or ["txt"]) if get_writer_class(name))
