"""Verifies the unpacked helper, and loads its build configuration and task contracts."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .files import Json, check_precondition, has_measurements, hash_json, is_within, measure_file, read_json

DIRECTORY = Path(__file__).resolve().parent


@dataclass(frozen=True)
class TaskContract:
    """One task of tasks.json, on the filesystem at `root`."""

    fields: Json
    root: Path

    @property
    def sha256(self) -> str:
        return hash_json(self.fields)

    def resolve_path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def list_answer_roots(self) -> list[Path]:
        """Return the collected paths. A non-Git task's project directory is excluded: it can be / or HOME."""
        fields = self.fields
        repository = [fields["project_dir"], fields["patch"]] if fields["patch"] else []
        return [self.resolve_path(path) for path in (*repository, *fields["declared"], *fields["implicit"])]


def load_contracts(root: Path = Path("/")) -> list[TaskContract]:
    return [TaskContract(fields, root) for fields in read_json(DIRECTORY / "tasks.json")["tasks"]]


def load_build_config() -> Json:
    """Return build.json, which the server wrote into this archive."""
    build_config: Json = read_json(DIRECTORY / "build.json")
    return build_config


def verify_tools(args: argparse.Namespace) -> Json:
    verify_manifest(args.manifest_sha256)
    return {"verified": True, "version": read_json(DIRECTORY / "MANIFEST.json")["version"]}


def verify_manifest(manifest_sha256: str) -> None:
    manifest = DIRECTORY / "MANIFEST.json"
    check_precondition(
        measure_file(manifest)["sha256"] == manifest_sha256,
        "manifest_mismatch",
        f"the SHA-256 of {manifest.name} is not {manifest_sha256}",
    )
    for entry in read_json(manifest)["files"]:
        is_intact = has_measurements(entry, measure_file(DIRECTORY / entry["name"]))
        check_precondition(is_intact, "tool_changed", f"{entry['name']} differs from the manifest")


def check_output_path(output: Path, tasks: Iterable[TaskContract]) -> None:
    """Check that `output` does not exist, and that neither it nor the helper is under an answer root."""
    roots = {root for task in tasks for root in task.list_answer_roots()}
    check_precondition(not (output.exists() or output.is_symlink()), "output_exists", f"{output} exists")
    for path in output, DIRECTORY:
        check_precondition(not is_within(path, roots), "inside_answer_root", f"{path} is under an answer root")
