"""The pipeline's options, declared once for Python, the command line and the hooks."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import index
from pathlib import Path
from typing import Any, Literal, get_args

from ocr_plugins.errors import OptionError
from ocr_plugins.results import ROLES
from ocr_plugins.scripts import find_script_code

TextLayerMode = Literal["auto", "never"]
Layout = Literal["page", "rows", "columns", "line"]
# Those of Tesseract's page segmentation modes that have a meaning here.
LAYOUT_BY_PSM: dict[int, Layout] = {
    **dict.fromkeys((1, 3, 11, 12), "page"),
    **dict.fromkeys((4, 6), "rows"),
    **dict.fromkeys((7, 8, 10, 13), "line"),
}
_MAX_TIMEOUT_SECONDS = 30 * 24 * 3600  # a longer wait overflows the timers of some systems
# Variables of Tesseract's thresholding, layout analysis and writers, none of which runs.
_UNUSED_VARIABLE_PREFIXES = (
    "textord_",
    "thresholding_",
    "hocr_",
    "tessedit_create_",
    "tessedit_pageseg_",
)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Raises `OptionError` for an invalid value or combination."""

    lang: str = "auto"
    """`auto`, or the only packs to use, as in `hin+eng`."""
    method: str = "default"
    """The segmentation: `default`, or `paper` for Saric's as published."""
    router: str = "default"
    """The script classifier: `default`, or `block` for Mallappa et al.'s network."""
    model: Path | None = None
    """A custom script classifier, created by `ocr-plugins train`."""
    tessdata_dir: Path | None = None
    """The only directory to search for packs."""
    stock_packs: bool = False
    """Use Tesseract's stock packs instead of the bundled ones that replace them."""
    pack: Mapping[str, str] = field(default_factory=dict)
    """The pack that reads a script, as in `Deva=my_san`."""
    skip_missing: bool = False
    """Omit text whose pack is not installed, with a warning instead of an error."""
    layout: Layout = "page"
    """`page` detects tables and columns. `rows` reads the whole page row by row, `columns`
    never detects a table, and `line` treats the image as one cropped line, word or character."""
    text_layer: TextLayerMode = "auto"
    """`auto` uses the visible text of a PDF where it agrees with the pixels; `never` recognizes it."""
    skip_roles: Sequence[str] = ()
    """Roles of blocks to omit, as in `header,footer`. The others are `paragraph`, `heading`,
    `list_item`, `table`, `caption`, `footnote` and `figure_text`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Tesseract's recognition variables, as in `tessedit_char_whitelist=0123456789`."""
    pages: str | None = None
    """The pages to read, counted from 1, as in `1-3,7,10-`."""
    max_pixels: int = 150_000_000
    """A page with more pixels than this is refused."""
    timeout: float = 300
    """Seconds that one page may take; 0 for no limit."""
    jobs: int | None = None
    """How many cores to use; by default all."""
    disable: Sequence[str] = ()
    """Names of plugins to disable."""

    @property
    def keeps_positions(self) -> bool:
        """Whether lines are padded with spaces, so that words align as on the page."""
        return self.variables.get("preserve_interword_spaces", "0")[:1] in ("1", "t", "T", "y", "Y")

    def __post_init__(self) -> None:
        for name, (convert, expected) in _CONVERSIONS.items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, convert(value))
            except (TypeError, ValueError, AttributeError, OverflowError) as error:
                raise OptionError(f"{name} {expected}, got {value!r}") from error
        if self.model and self.router == "block":
            raise OptionError(
                "`--model` replaces the default router's network, not the `block` one"
            )
        if self.layout == "line" and self.method == "paper":
            raise OptionError("the method `paper` finds lines itself; omit `--layout line`")
        if unused := [
            name for name in self.variables if name.startswith(_UNUSED_VARIABLE_PREFIXES)
        ]:
            raise OptionError(
                f"{unused[0]} would have no effect: Tesseract only recognizes lines here"
            )


def parse_page_ranges(pages: str | None) -> list[tuple[int, float]]:
    """Return the first and last page of each range in `pages`, such as `1-3,7,10-`.

    An open end is infinity.
    """
    ranges = []
    for part in ("1-" if pages is None else pages).split(","):
        match = re.fullmatch(r"\s*([1-9]\d*)\s*(-\s*([1-9]\d*)?)?\s*", part)
        if not match or (match[3] and int(match[3]) < int(match[1])):
            raise ValueError(part)
        ranges.append((int(match[1]), float(match[3] or "inf") if match[2] else float(match[1])))
    return ranges


def _require(value: Any, condition: object) -> Any:
    if not condition:
        raise ValueError(value)
    return value


def _parse_lang(value: Any) -> str:
    lang = "auto" if value is None else value if isinstance(value, str) else "+".join(value)
    packs = lang.split("+")
    return str(_require(lang, lang == "auto" or (all(packs) and "auto" not in packs)))


def _parse_pages(value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        numbers = value if isinstance(value, Iterable) else [value]
        value = ",".join(str(index(number)) for number in numbers)
    parse_page_ranges(value)
    return value  # type: ignore[no-any-return]


def _parse_pack_overrides(value: Any) -> dict[str, str]:
    """Normalize the script names. An unknown ISO 15924 code may belong to a custom model or router."""
    return {
        find_script_code(script)
        or _require(script, re.fullmatch("[A-Z][a-z]{3}", script)): pack.strip()
        for script, pack in value.items()
    }


def _parse_variables(variables: Any) -> dict[str, str]:
    return {
        name.strip(): str(int(value) if isinstance(value, bool) else value)
        for name, value in variables.items()
    }


def _parse_roles(value: Any) -> tuple[str, ...]:
    names = ",".join([value] if isinstance(value, str) else value or ()).lower().split(",")
    roles = {re.sub(r"[-\s]", "_", name.strip()) for name in names} - {""}
    roles = {f"page_{role}" if role in ("header", "footer") else role for role in roles}
    return tuple(sorted(_require(roles, roles <= {*ROLES})))


def _parse_timeout(value: Any) -> float:
    return (
        0 if value is None or value > _MAX_TIMEOUT_SECONDS else float(_require(value, value >= 0))
    )


def _parse_path(value: Any) -> Path | None:
    return Path(value) if value else None


# For each option, its converter, and the requirement that the error message states.
_CONVERSIONS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "lang": (_parse_lang, "must be `auto`, or packs joined as in `hin+eng`"),
    "model": (_parse_path, "must be a path"),
    "tessdata_dir": (_parse_path, "must be a path"),
    "pack": (
        _parse_pack_overrides,
        "must map a script's name or code to a pack, as in `Deva=my_san`",
    ),
    "layout": (
        lambda layout: _require(layout, layout in get_args(Layout)),
        f"must be one of {', '.join(get_args(Layout))}",
    ),
    "text_layer": (
        lambda mode: _require(mode, mode in get_args(TextLayerMode)),
        "must be `auto` or `never`",
    ),
    "skip_roles": (_parse_roles, f"must list roles among {', '.join(ROLES)}"),
    "variables": (_parse_variables, "must map the names of Tesseract's variables to values"),
    "pages": (_parse_pages, "must be given as in `1-3,7,10-`"),
    "max_pixels": (lambda count: int(_require(count, count >= 1)), "must be a positive number"),
    "timeout": (_parse_timeout, "must be a number of seconds, or 0 for no limit"),
    "jobs": (lambda jobs: jobs and _require(jobs, index(jobs) > 0), "must be a number of cores"),
    "disable": (
        lambda names: (names,) if isinstance(names, str) else tuple(names),
        "must list the names of plugins",
    ),
}
