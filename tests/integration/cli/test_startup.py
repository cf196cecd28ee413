"""Tests of the imports at start-up, which determine the latency of `--help` and shell completion."""

import subprocess
import sys


def test_app_import_loads_no_heavy_dependency():
    code = "import sys, dradar_operator.cli.completion; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"kubernetes", "aiohttp", "pydantic", "rich", "yaml"}.isdisjoint(modules)
