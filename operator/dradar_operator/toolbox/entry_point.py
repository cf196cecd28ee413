"""Adapters between a toolbox program's `main` and the process's arguments, standard streams and exit status."""

import json
import sys
from collections.abc import Callable

from dradar_operator.toolbox.errors import ToolboxError

MAX_INPUT_BYTES = 16 << 20

# By Secret name, then by lower-case key.
type SecretValues = dict[str, dict[str, str]]


def run_with_secrets(main: Callable[[list[str], SecretValues], None]) -> None:
    """Call `main` with the arguments and the Secrets on standard input. Exit with a one-line message on failure."""
    try:
        main(sys.argv[1:], _read_secrets())
    except (ToolboxError, OSError) as error:
        # The message can contain untrusted text from a server or a repository.
        sys.exit("".join(character if character.isprintable() else " " for character in str(error)))


def run_filter(main: Callable[[list[str], str], str]) -> None:
    """Call `main` with the arguments and standard input, and print its result. Exit with a message on failure."""
    try:
        input_bytes = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
        if len(input_bytes) > MAX_INPUT_BYTES:
            raise ToolboxError(f"Standard input is larger than {MAX_INPUT_BYTES >> 20} MiB.")
        output = main(sys.argv[1:], input_bytes.decode("utf-8-sig", "replace"))
    except ToolboxError as error:
        sys.exit(ascii(str(error))[1:-1])  # the message can contain untrusted text from the provider
    sys.stdout.buffer.write(f"{output}\n".encode(errors="replace"))


def _read_secrets() -> SecretValues:
    try:
        secrets: SecretValues = json.loads(sys.stdin.buffer.read().strip() or b"{}")
        if all(isinstance(value, str) for secret in secrets.values() for value in secret.values()):
            return secrets
    except ValueError, AttributeError:
        pass
    raise ToolboxError('Standard input must be empty, or JSON of the form {"SECRET": {"KEY": "VALUE"}}.')
