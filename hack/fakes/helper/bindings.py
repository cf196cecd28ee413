"""The bind-auth command. Credentials are identified by device and inode, never by name or content."""

import argparse
from pathlib import Path

from . import tools
from .files import Json, check_precondition, create_json_file, measure_file, read_json


def bind_auth(args: argparse.Namespace) -> Json:
    """Write the identity of the root and of each credential source, and return the file's SHA-256."""
    tools.check_output_path(args.output, tools.load_contracts(args.root))
    for source in args.source:
        check_precondition(source.is_absolute(), "relative_source", f"{source} is not an absolute path")
        has_other_files = any((source / name).exists() for name in ("sessions", "config.toml"))
        check_precondition(
            not has_other_files,
            "not_only_credentials",
            f"{source} also contains sessions or config.toml: bind only the credential file",
        )
    create_json_file(
        args.output, {"root": _describe_path(args.root), "sources": [_describe_path(path) for path in args.source]}
    )
    return {"sha256": measure_file(args.output)["sha256"], "sources": len(args.source)}


class BoundCredentials:
    """The inodes of the bound sources. The constructor fails if a source was replaced after bind-auth."""

    def __init__(self, args: argparse.Namespace) -> None:
        has_expected_digest = measure_file(args.auth_bindings)["sha256"] == args.auth_bindings_sha256
        check_precondition(
            has_expected_digest,
            "bindings_mismatch",
            f"the SHA-256 of {args.auth_bindings} is not {args.auth_bindings_sha256}",
        )
        bindings = read_json(args.auth_bindings)
        check_precondition(
            bindings["root"] == _describe_path(args.root), "root_changed", f"--root {args.root} is not the bound root"
        )

        self._inodes = set()
        for binding in bindings["sources"]:
            source = Path(binding["path"])
            is_unchanged = source.exists() and _describe_path(source) == binding
            check_precondition(is_unchanged, "auth_source_changed", f"{source} was replaced after it was bound")
            self._inodes |= {_get_inode(path) for path in (source, *source.rglob("*"))}

    def __contains__(self, path: Path) -> bool:
        """Return whether `path` is a source, or a hard or symbolic link to one."""
        return _get_inode(path) in self._inodes


def _get_inode(path: Path) -> tuple[int, int]:
    stat_result = path.stat()
    return stat_result.st_dev, stat_result.st_ino


def _describe_path(path: Path) -> Json:
    device, inode = _get_inode(path)
    return {"path": str(path), "device": device, "inode": inode, "kind": "dir" if path.is_dir() else "file"}
