"""Truncates, quotes and decodes untrusted text. The output enters model prompts, so its format must stay stable."""

from dradar_operator.api.text import escape_controls

_HEAD_FRACTION = 0.6
_MARKER_RESERVE_CHARACTERS = 50


def truncate_middle(text: str, max_characters: int, head_fraction: float = _HEAD_FRACTION) -> str:
    """Return at most `max_characters`, replacing the middle of a longer text with a marker."""
    if len(text) <= max_characters:
        return text
    budget = max_characters - _MARKER_RESERVE_CHARACTERS
    head_length, omitted_length = int(budget * head_fraction), len(text) - budget
    return f"{text[:head_length]}\n[{omitted_length:,} characters left out]\n{text[head_length + omitted_length :]}"


def format_code_block(text: str) -> str:
    """Return `text` as an indented Markdown code block, which its content cannot terminate."""
    return "\n".join(f"    {line}" if line else "" for line in escape_controls(text.replace("\r\n", "\n")).split("\n"))


def decode_text(content: bytes) -> str | None:
    """Return `content` decoded as UTF-8, or None if it is binary."""
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
