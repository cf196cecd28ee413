"""Builds the helper archives that the fake DRadar server serves."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fakes.canonical import Json, build_tar_gz, compute_sha256, encode_json
from fakes.libraries import LibraryTask

HELPER_VERSION = "1.0.3"

SOURCES = {path.name: path.read_bytes() for path in Path(__file__).with_name("helper").glob("*.py")}


@dataclass(frozen=True)
class HelperBuild:
    """The contents of an archive's build.json, which configures the helper."""

    library: str
    origin: str
    ca_pem: str
    bundle_form: str
    prepares_ca: bool
    collects: bool


@dataclass(frozen=True)
class HelperArchive:
    content: bytes
    descriptor: Json


@cache
def build_helper_archive(build: HelperBuild, tasks: tuple[LibraryTask, ...]) -> HelperArchive:
    """Return the helper archive that contains the contracts of `tasks`."""
    files = SOURCES | {
        "tasks.json": encode_json({"tasks": [task.contract for task in tasks]}),
        "build.json": encode_json(vars(build)),
    }
    archive = build_archive(files, build.library, "helper.py", HELPER_VERSION)
    descriptor = archive.descriptor | {
        # This digest covers the library. `capture` needs one task's digest, which is only in a recommendation.
        "task_contract_sha256": compute_sha256(files["tasks.json"]),
        "dependencies": ["Python 3.10 or later", "bash and git, for Git tasks"],
    }
    return HelperArchive(archive.content, descriptor)


def build_archive(files: dict[str, bytes], url_directory: str, script: str, version: str) -> HelperArchive:
    """Return an archive of `files` and their manifest, with `script` as its entry point."""
    entries = [
        {"name": name, "size_bytes": len(content), "sha256": compute_sha256(content)}
        for name, content in sorted(files.items())
    ]
    manifest = encode_json({"version": version, "files": entries})
    content = build_tar_gz(files | {"MANIFEST.json": manifest})
    descriptor = {
        "version": version,
        "url": f"/api/v2/agent/helpers/{url_directory}/{compute_sha256(content)}.tar.gz",
        "sha256": compute_sha256(content),
        "size_bytes": len(content),
        "manifest_sha256": compute_sha256(manifest),
        "entrypoint": f"python3 {script}",
    }
    return HelperArchive(content, descriptor)
