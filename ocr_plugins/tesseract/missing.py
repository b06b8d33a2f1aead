"""Errors and warnings about text that no installed pack reads."""

import logging
from collections.abc import Iterable
from functools import cache

from ocr_plugins.errors import MissingPackError
from ocr_plugins.results import Document, Word
from ocr_plugins.scripts import DIGITS, UNKNOWN, get_default_pack, get_script
from ocr_plugins.tesseract.packs import format_install_hint

_ARABIC_PACKS = ("ara", "fas", "urd")
log = logging.getLogger("ocr_plugins")


def check_complete(document: Document, skip_missing: bool) -> Document:
    """Return `document`. If a pack is missing for it, raise, or only warn if `skip_missing`."""
    unread = find_unread_scripts(document.words)
    if has_missing_pack(unread) and not skip_missing:
        messages = (describe_unread_script(script) for script in sorted(unread - {UNKNOWN}))
        raise MissingPackError(". ".join(dict.fromkeys(messages)), document)
    warn_unread_scripts(unread)
    return document


def find_unread_scripts(words: Iterable[Word]) -> set[str]:
    """Return the scripts of the `words` that no pack read."""
    return {word.script for word in words if word.lang is None}


def has_missing_pack(unread: set[str]) -> bool:
    """Return whether installing or naming a pack would read any of the `unread` scripts."""
    return bool(unread - {UNKNOWN})


def list_missing_packs(unread: Iterable[str]) -> list[str]:
    """Return the packs to install for the `unread` scripts."""
    return sorted({pack for script in unread if (pack := get_default_pack(script))})


def describe_unread_script(script: str) -> str:
    """Return a message that says why text in `script` was not read, and the remedy."""
    if script == UNKNOWN:
        return "some text is in a script that is not known; JSON gives its boxes, as `Zzzz`"
    name = "Latin" if script == DIGITS else get_script(script).name
    if script == "Arab":  # none of its languages dominates
        hint = format_install_hint(_ARABIC_PACKS)
        return f"Arabic script needs the pack of its language, and none is installed; {hint}"
    if pack := get_default_pack(script):
        return f"{name} text needs the pack {pack}, which is not installed; {format_install_hint([pack])}"
    return f"{name} text has no pack; name one with `--pack {script}=PACK`"


def warn_unread_scripts(unread: Iterable[str]) -> None:
    """Log the message for each of the `unread` scripts, once for each process."""
    for script in sorted(unread):
        warn_once(describe_unread_script(script))


@cache
def warn_once(message: str) -> None:
    """Log `message` as a warning, unless this process has already done so."""
    log.warning(message)
