"""A daemon that runs the API server, and kills and restarts it when a test creates the restart request file."""

import subprocess
import sys
import time
from typing import NoReturn

from testbed.node import daemons, layout

_POLL_INTERVAL_SECONDS = 0.2


def run_api_server() -> NoReturn:
    """Exit with the API server's exit code if it terminates without a restart request."""
    while True:
        with subprocess.Popen(daemons.configure_api_server()) as server:
            layout.API_RESTART_REQUEST_FILE.unlink(missing_ok=True)
            while not layout.API_RESTART_REQUEST_FILE.exists():
                if server.poll() is not None:
                    sys.exit(server.returncode)
                time.sleep(_POLL_INTERVAL_SECONDS)
            server.kill()


if __name__ == "__main__":
    run_api_server()
