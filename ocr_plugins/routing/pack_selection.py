"""Selecting the packs for a script, from the installed packs and the user's options."""

from collections.abc import Sequence
from functools import cache

from ocr_plugins.errors import MissingPackError, OptionError
from ocr_plugins.options import Options
from ocr_plugins.scripts import DIGITS, SCRIPTS, get_script
from ocr_plugins.tesseract.packs import find_installed_packs, format_install_hint, get_pack_scripts


class PackSelector:
    """`get_packs(code)` returns the packs for a script. `labels` are the router's scripts.

    Raises:
        OptionError: If `options.pack` names a script that is not in `labels`.
        MissingPackError: If `options.lang` or `options.pack` names a pack that is not installed.
    """

    def __init__(self, options: Options, labels: Sequence[str]) -> None:
        self.installed = find_installed_packs(options.tessdata_dir, options.stock_packs)
        self._on_search_path = find_installed_packs(options.tessdata_dir, stock=True)
        self._pack_overrides = options.pack
        self.get_packs = cache(self._select_packs)
        self._lang_packs = () if options.lang == "auto" else tuple(options.lang.split("+"))
        if unknown_scripts := self._pack_overrides.keys() - {*labels}:
            raise OptionError(
                f"`--pack` names the script {min(unknown_scripts)}, which the router lacks; "
                "`ocr-plugins packs` lists the codes"
            )
        if missing := [
            pack
            for pack in (*self._lang_packs, *self._pack_overrides.values())
            if pack not in self.installed
        ]:
            raise MissingPackError(
                f"the pack {'+'.join(missing)} is not installed; {format_install_hint(missing)}"
            )

    def _select_packs(self, code: str) -> tuple[str, ...]:
        """Return the packs for `code`, most probable first. Only `lang` can force another script's pack."""
        if code in self._pack_overrides:
            return (self._pack_overrides[code],)
        if code == DIGITS:
            return (self.get_packs("Latn") or self._select_digit_fallback())[:1]
        if self._lang_packs:
            return self._filter_lang_packs(code) or self._lang_packs[:1]
        script = get_script(code)
        available = (pack for pack in script.packs if pack in self.installed)
        # A language that the user installed is more probable than one that is only bundled.
        languages = tuple(sorted(available, key=lambda pack: pack not in self._on_search_path))
        script_packs = [script.script_pack]
        if code == "Latn":  # the other script packs include Latin letters
            script_packs += [
                other.script_pack for other in SCRIPTS.values() if other.code != "Cyrl"
            ]
        names = (name for pack in script_packs for name in (pack, f"script/{pack}"))
        return languages or tuple(name for name in names if name in self.installed)[:1]

    def _filter_lang_packs(self, code: str) -> tuple[str, ...]:
        matching = tuple(
            pack for pack in self._lang_packs if code in get_pack_scripts(self.installed[pack])
        )
        # Script packs, whose names are capitalized, include Latin letters.
        return matching or tuple(
            pack for pack in self._lang_packs if code == "Latn" and not pack.islower()
        )

    def _select_digit_fallback(self) -> tuple[str, ...]:
        scripts = sorted(SCRIPTS.values(), key=lambda script: not script.reads_digits)
        return next(filter(None, (self.get_packs(script.code) for script in scripts)), ())
