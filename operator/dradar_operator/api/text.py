"""Makes untrusted text safe to show in a status, a terminal or a page."""

import unicodedata

MAX_MESSAGE_LENGTH = 2000


def sanitize_line(text: str, limit: int = MAX_MESSAGE_LENGTH) -> str:
    """Return untrusted `text` as one line of at most `limit` printable characters."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: 4 * limit]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def escape_controls(text: str) -> str:
    """Return untrusted `text` with control, bidirectional and invisible characters escaped. Whitespace is kept."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "".join(char if char.isprintable() or _is_whitespace(char) else ascii(char)[1:-1] for char in text)


def _is_whitespace(char: str) -> bool:
    return char in "\n\t" or unicodedata.category(char) == "Zs"
