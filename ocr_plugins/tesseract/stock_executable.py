"""Finding Tesseract's own executable, on a PATH where `tesseract` may be `ocr-plugins-tesseract`."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

# With this variable set, `ocr-plugins-tesseract` exits at once with this status. That identifies it
# behind any link, copy or wrapper script.
PROBE_ENVIRONMENT_VARIABLE = "_OCR_PLUGINS_PROBE"
PROBE_EXIT_STATUS = 99


class StockExecutable(NamedTuple):
    """The `path` of Tesseract's executable, and its built-in `tessdata_directory`."""

    path: str
    tessdata_directory: Path | None


def find_stock_executable(command: str) -> StockExecutable | None:
    """Return the executable that `command` names, or `None` if it does not exist.

    If that is `ocr-plugins-tesseract`, return the first other `tesseract` on the PATH.
    """
    return _search_executable(command, tuple(os.get_exec_path()))


@cache
def _search_executable(command: str, directories: tuple[str, ...]) -> StockExecutable | None:
    if not (named_path := shutil.which(command)):
        return None
    environment = {name: value for name, value in os.environ.items() if name != "TESSDATA_PREFIX"}
    other_paths = (shutil.which("tesseract", path=directory) for directory in directories)
    for path in dict.fromkeys([named_path, *filter(None, other_paths)]):
        try:
            listing = subprocess.run(
                [path, "--list-langs", "-l", "no-such-pack"],
                capture_output=True,
                env=environment | {PROBE_ENVIRONMENT_VARIABLE: "1"},
                stdin=subprocess.DEVNULL,
                check=False,
            )
        except OSError:
            return None
        if listing.returncode != PROBE_EXIT_STATUS:
            # Version 5 prints its directory above the list; 4.1 only when it fails to open a pack.
            output = os.fsdecode(listing.stdout + listing.stderr)
            match = re.search(r'languages in "(.+)"|data file (.+)no-such-pack', output)
            return StockExecutable(path, Path(match[1] or match[2]) if match else None)
    return None
