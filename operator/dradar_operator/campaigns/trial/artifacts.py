"""Archives a task's artifacts in the agent's container, and sanitizes the archive for a separate verifier."""

import itertools
import posixpath
import tarfile
from collections.abc import Iterable, Sequence
from typing import IO

from dradar_operator.api.records.harbor_task import ArtifactDefinition
from dradar_operator.campaigns.trial import shell
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR
from dradar_operator.evidence import layout
from dradar_operator.formats import tar
from dradar_operator.protocol.mounts import OUTBOX_DIR

ARTIFACTS_DIR = posixpath.dirname(layout.ARTIFACTS_FILE)


def resolve_source_paths(artifacts: Iterable[ArtifactDefinition], workdir: str) -> list[str]:
    """Return the absolute, normalized container path of each artifact."""
    return ["/" + posixpath.normpath(posixpath.join(workdir, artifact.source)).lstrip("/") for artifact in artifacts]


def build_archive_argv(artifacts: Sequence[ArtifactDefinition], workdir: str) -> list[str]:
    """Return the argv that writes `artifacts` to one tar archive in the outbox."""
    exclusions = ("\n".join(artifact.exclude) for artifact in artifacts)
    pairs = zip(resolve_source_paths(artifacts, workdir), exclusions, strict=True)
    output_path = f"{OUTBOX_DIR}/{layout.ARTIFACTS_FILE}"
    staging_directory = f"{RECEIPTS_DIR}/stage"
    return shell.build_script_argv("artifacts", output_path, staging_directory, *itertools.chain.from_iterable(pairs))


def sanitize_archive(untrusted: IO[bytes], output: IO[bytes], declared_paths: Sequence[str]) -> list[str]:
    """Copy the members within `declared_paths` to `output`, and return the declared paths that are directories.

    The agent may have written `untrusted`, so links that leave their declared path and setuid bits are dropped.
    """
    roots = [path.lstrip("/") for path in declared_paths]
    directories, copied_files = [], set()
    with (
        tar.open_archive(untrusted) as source,
        tarfile.open(fileobj=output, mode="w", format=tarfile.GNU_FORMAT) as target,
    ):
        for member in tar.iter_safe_members(source):
            root = min((root for root in roots if _is_within(member.name, root)), key=len, default=None)
            if root is None or (member.issym() and not _is_contained_symlink(member, root)):
                continue
            if member.islnk():
                member.linkname = posixpath.normpath(member.linkname)
                if member.linkname not in copied_files:
                    continue
            member.mode &= 0o777
            member.uname = member.gname = ""
            if not member.isreg():
                member.size = 0
            target.addfile(member, source.extractfile(member) if member.isreg() else None)
            target.members.clear()  # type: ignore[attr-defined]
            if member.isreg():
                copied_files.add(member.name)
            elif member.isdir() and member.name == root:
                directories.append(f"/{root}")
    return directories


def _is_within(path: str, root: str) -> bool:
    return path == root or path.startswith(f"{root}/")


def _is_contained_symlink(link: tarfile.TarInfo, root: str) -> bool:
    """Allow `..` only at the start of the target; after another component it could escape through a second link."""
    has_inner_parent = ".." in itertools.dropwhile(lambda part: part in ("", ".", ".."), link.linkname.split("/"))
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.linkname))
    return link.name != root and not has_inner_parent and _is_within(target, root)
