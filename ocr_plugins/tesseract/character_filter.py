"""Tesseract's whitelist and blacklist, as a constraint on the final text."""

from collections.abc import Mapping


class CharacterFilter:
    """The characters that the `tessedit_char_*` entries of `variables` allow.

    As in Tesseract, an empty whitelist allows every character, the blacklist overrides the
    whitelist, and the unblacklist overrides both.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._whitelist, self._blacklist, self._unblacklist = (
            variables.get(f"tessedit_char_{name}", "")
            for name in ("whitelist", "blacklist", "unblacklist")
        )

    def allows_text(self, text: str) -> bool:
        """Return whether the lists allow every character of `text`."""
        return all(map(self._is_allowed, text))

    def remove_disallowed(self, text: str) -> str:
        """Return `text` without the characters that the lists exclude."""
        return "".join(filter(self._is_allowed, text))

    def select_text(self, corrected: str, original: str) -> str:
        """Return `corrected`, or `original` if the lists exclude a character of `corrected`."""
        return corrected if self.allows_text(corrected) else original

    def _is_allowed(self, character: str) -> bool:
        is_whitelisted = not self._whitelist or character in self._whitelist
        return character in self._unblacklist or (
            is_whitelisted and character not in self._blacklist
        )
