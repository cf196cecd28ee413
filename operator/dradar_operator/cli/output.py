"""Terminal output. Untrusted text is sanitized, so that it cannot emit control sequences."""

import sys

import yaml
from pydantic_core import to_json

from dradar_operator.api.text import escape_controls, sanitize_line


def escape_line(line: str) -> str:
    """Escape control characters, tabs and newlines, so that a path cannot add lines to a listing."""
    return escape_controls(line).replace("\n", "\\n").replace("\t", "\\t")


def print_notice(text: str) -> None:
    """Print `text` to standard error as one sanitized line."""
    print(sanitize_line(text), file=sys.stderr)


def print_document(document: object, output_format: str) -> None:
    """Print `document` in ASCII, as JSON if `output_format` is `json` and otherwise as YAML."""
    if output_format == "json":
        print(to_json(document, indent=2, ensure_ascii=True).decode().replace("\x7f", "\\u007f"))
    else:
        print(yaml.dump(document, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False), end="")
