"""The directories in which the sidecar works."""

from dataclasses import dataclass
from pathlib import Path

from dradar_operator.protocol import mounts


@dataclass(frozen=True)
class Directories:
    tools: Path = Path(mounts.TOOLS_DIR)
    outbox: Path = Path(mounts.OUTBOX_DIR)
    private: Path = Path(mounts.PRIVATE_DIR)
    inputs: Path = Path(mounts.INPUTS_DIR)
