"""Error and signal handling that the commands in hack/ share."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from testbed.process import ToolingError

_INTERRUPTED_EXIT_CODE = 130


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit without a traceback on an expected error or an interrupt.

    SIGTERM is handled like SIGINT, so that enclosed context managers still delete the cluster.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (ToolingError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED_EXIT_CODE)
