"""Entry point of the fake helper. It shares no code with DRadar's helper."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    # The archive is flat and its directory can have any name, so the package is created here.
    sys.dont_write_bytecode = True
    package = sys.modules["fake_helper"] = type(sys)("fake_helper")
    package.__path__ = [str(Path(__file__).resolve().parent)]
    sys.exit(importlib.import_module("fake_helper.commands").main())
