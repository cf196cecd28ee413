"""A common interface to Docker, Podman and Buildah for building and pushing an image."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.errors import UsageError
from dradar_operator.protocol.image_references import DIGEST_PATTERN, ImageReference, is_loopback

PROGRAMS = ("docker", "podman", "buildah")
_QUERY_TIMEOUT_SECONDS = 20


class ImageBuildError(Exception):
    """Building or pushing one image failed. The message has the step and the tool's last line of output."""


@dataclass(frozen=True)
class BuildTool:
    program: str

    def build_and_push(self, context: Path, repository: str, tag: str) -> str:
        """Return the pushed image's reference by digest, or raise ImageBuildError."""
        image, is_docker = f"{repository}:{tag}", self.program == "docker"
        # Podman and Buildah default to the OCI format, which ignores a Dockerfile's SHELL instruction.
        options = () if is_docker else ("--format=docker",)
        self._run_subcommand("build", *options, "--file", str(context / "Dockerfile"), "--tag", image, str(context))
        digest = self._push_with_docker(image) if is_docker else self._push_with_digest_file(image)
        if not DIGEST_PATTERN.fullmatch(digest):
            raise ImageBuildError(f"{self.program} pushed {image}, but reported no digest.")
        return f"{repository}@{digest}"

    def _push_with_digest_file(self, image: str) -> str:
        # Skip TLS verification for a loopback registry, as Docker does.
        options = ("--tls-verify=false",) if is_loopback(f"//{ImageReference.parse(image).registry}") else ()
        with tempfile.TemporaryDirectory() as temporary_directory:
            digest_file = Path(temporary_directory, "digest")
            self._run_subcommand("push", *options, "--digestfile", str(digest_file), image)
            return digest_file.read_text().strip() if digest_file.exists() else ""

    def _push_with_docker(self, image: str) -> str:
        self._run_subcommand("push", image)
        process = _run_query("docker", "image", "inspect", "--format={{range .RepoDigests}}{{println .}}{{end}}", image)
        pushed = ImageReference.parse(image)
        for reference in map(ImageReference.parse, process.stdout.split()):
            if (reference.registry, reference.name) == (pushed.registry, pushed.name):
                return reference.digest or ""
        return ""

    def _run_subcommand(self, subcommand: str, *arguments: str) -> None:
        """Stream the output to standard error, sanitized because the task's Dockerfile controls it."""
        command, last_line = [self.program, subcommand, *arguments], ""
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            for raw_line in process.stdout or ():
                if line := sanitize_line(raw_line.decode(errors="replace")):
                    print(f"  {line}", file=sys.stderr)
                    last_line = line
        if process.returncode:
            raise ImageBuildError(f"{self.program} {subcommand} exited with {process.returncode}: {last_line}")


def find_build_tool() -> BuildTool:
    """Return the first tool whose `info` succeeds, or raise UsageError. Docker's CLI often has no running daemon."""
    failures = []
    for program in filter(shutil.which, PROGRAMS):
        process = _run_query(program, "info")
        if process.returncode == 0:
            return BuildTool(program)
        failures.append(f"`{program} info` failed: {sanitize_line(process.stderr, 200)}")
    raise UsageError(f"building requires one of {', '.join(PROGRAMS)}, but {'; '.join(failures) or 'none is on PATH'}")


def _run_query(*command: str) -> subprocess.CompletedProcess[str]:
    """Run `command` and capture its output. Report a launch failure or a timeout as exit code 1."""
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_QUERY_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
