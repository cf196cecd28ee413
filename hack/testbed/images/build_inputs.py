"""The inputs of an image build, and their fingerprint, which decides whether the image must be rebuilt."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from testbed.paths import ROOT

_COPY_INSTRUCTION = re.compile(
    r"^\s*(?:COPY|ADD)\s+(?P<flags>(?:--\S+\s+)*)(?P<paths>.+)", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class BuildInputs:
    directory: str
    stage: str | None = None
    context: Path = ROOT

    @property
    def dockerfile(self) -> Path:
        return self.context / "images" / self.directory / "Dockerfile"

    @property
    def image_name(self) -> str:
        return "-".join(filter(None, ("dradar", self.directory, self.stage)))

    @property
    def base(self) -> str:
        (name,) = re.findall(r"^ARG BASE=(\S+)", self.dockerfile.read_text(), re.MULTILINE)
        return str(name)

    @property
    def hub_variables(self) -> list[str]:
        """The Hugging Face client's environment variables that the Dockerfile accepts as build arguments."""
        return re.findall(r"^ARG (HF_HUB_\w+)", self.dockerfile.read_text(), re.MULTILINE)

    @property
    def first_step_hash(self) -> str:
        """A hash of the base and the first instruction after FROM. Images with the same hash share a layer."""
        instructions = re.findall(r"^(?!ARG |FROM )[A-Z]+ .*", self._read_dockerfile(), re.MULTILINE)
        return _hash_json([self.base, instructions[:1]])

    def compute_fingerprint(self, base: str) -> str:
        """Return a hash of the base, the stage, the Dockerfile and every file that it copies."""
        inputs = [
            (
                file.relative_to(self.context).as_posix(),
                os.access(file, os.X_OK),
                hashlib.sha256(file.read_bytes()).hexdigest(),
            )
            for file in sorted({self.dockerfile, *self._list_copied_files()})
        ]
        return _hash_json([base, self.stage, inputs])

    def _read_dockerfile(self) -> str:
        """Return the Dockerfile with each instruction on one line."""
        return self.dockerfile.read_text().replace("\\\n", " ")

    def _list_copied_files(self) -> Iterator[Path]:
        for source in self._list_copy_sources():
            pattern = os.path.normpath(source.lstrip("/"))
            for match in [self.context] if pattern == "." else self.context.glob(pattern):
                for path in (match, *match.rglob("*")):
                    if path.is_file() and "__pycache__" not in path.parts:
                        yield path

    def _list_copy_sources(self) -> Iterator[str]:
        for copy in _COPY_INSTRUCTION.finditer(self._read_dockerfile()):
            if "--from=" not in copy["flags"]:
                paths = json.loads(copy["paths"]) if copy["paths"].startswith("[") else copy["paths"].split()
                # A variable's value is unknown here, so it matches any name.
                yield from (re.sub(r"\$(\{[^}]*\}|\w+)", "*", source) for source in paths[:-1])


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
