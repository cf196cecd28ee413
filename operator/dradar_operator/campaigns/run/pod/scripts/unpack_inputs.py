"""Extracts a task's repository, including .git, from the verified input package. It runs in the task container."""

import posixpath
import sys
import tarfile

_UNSAFE_PREFIXES = ("/", "../")


def extract_repository(archive_path: str, task_id: str, project_dir: str) -> None:
    """Extract the only repository, or else the one under a directory named `task_id`. Exit if there is none."""
    with tarfile.open(archive_path) as package:
        members = {posixpath.normpath(member.name): member for member in package}
        roots = {name[: -len(".git/HEAD")] for name in members if f"/{name}".endswith("/.git/HEAD")}
        if len(roots) > 1:
            roots = {root for root in roots if task_id in root.split("/")}
        if len(roots) != 1:
            sys.exit(f"the package has {len(roots)} repositories for {task_id}, expected 1")
        root = roots.pop()
        selected_members = [
            member
            for name, member in members.items()
            if name.startswith(root) and not name.startswith(_UNSAFE_PREFIXES)
        ]
        for member in selected_members:
            member.name = posixpath.normpath(member.name)[len(root) :]
            if member.islnk():
                member.linkname = posixpath.normpath(member.linkname).removeprefix(root)
            # Git rejects a repository that the task's user does not own.
            member.uid = member.gid = -1
        # The digest is verified, and the default filter of Python 3.14 rejects a link such as `python -> /usr/bin/x`.
        package.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
        package.extractall(project_dir, selected_members, numeric_owner=True)


if __name__ == "__main__":
    extract_repository(*sys.argv[1:])
