"""The command's messages on standard error."""

import sys


def print_message(message: str) -> None:
    """Print `message` as one line."""
    print(f"ocr-plugins: {escape_control_characters(message)}", file=sys.stderr)


def escape_control_characters(text: str) -> str:
    """Return `text`, such as a file name, without characters that a terminal would interpret."""
    return "".join(
        ascii(character)[1:-1] if character < " " or "\x7f" <= character < "\xa0" else character
        for character in text.encode(errors="backslashreplace").decode()
    )
