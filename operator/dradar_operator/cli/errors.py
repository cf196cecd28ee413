"""Command errors and their exit codes."""

import os
import sys
from collections.abc import Callable


class CommandError(Exception):
    """Terminates the command with this message and exit code 1."""

    exit_code = 1


class UsageError(CommandError):
    """The command line is incomplete, invalid or contradictory. The exit code is 2."""

    exit_code = 2


def run_command(command: Callable[[], int | None]) -> int:
    """Call `command` and return its exit code. Print a CommandError or OSError as one line on standard error."""
    try:
        exit_code = command()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. Redirect stdout so that the flush at exit does not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (CommandError, OSError) as error:
        from dradar_operator.cli.output import print_notice

        print_notice(f"error: {error}")
        return error.exit_code if isinstance(error, CommandError) else 1
    return exit_code or 0
