"""The exceptions. Each message names the cause and the remedy, and each class has an exit status."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ocr_plugins.results import Document


class OcrError(Exception):
    """The base class of every exception that this package raises deliberately."""

    exit_status = 1


class InputError(OcrError):
    """An input cannot be opened or decoded."""


class LimitError(InputError):
    """A page has more pixels than `max_pixels`."""


class PageTimeoutError(OcrError):
    """A page took longer than `timeout` seconds, which is the only argument."""

    def __str__(self) -> str:
        return f"a page took more than {self.args[0]:g} s; `--timeout` allows more"


class OutputError(OcrError):
    """A result cannot be written."""


class OptionError(OcrError, ValueError):
    """An option has an invalid value."""

    exit_status = 2


class MissingPackError(OcrError):
    """A pack is not installed. `partial` holds what the installed packs could read, if any did."""

    exit_status = 3

    def __init__(self, message: str, partial: Document | None = None) -> None:
        super().__init__(message)
        self.partial = partial


class DamagedPackError(MissingPackError):
    """A pack is installed, but Tesseract cannot load it. Only the inputs that need it fail."""


class ClusterError(OcrError):
    """The Dask scheduler, or its last worker, is unreachable."""


class PluginError(OcrError):
    """A plugin failed to load or returned an invalid result, or no plugin handled a hook."""

    exit_status = 4


class PluginExecutionError(PluginError):
    """A plugin's hook raised an exception, which is the `__cause__`. Only that input fails."""
