"""Finds the package names under which a project may be published, which the egress proxy must block."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator

_PACKAGE_NAME = re.compile(r"@?\w[\w.~/-]{0,213}", re.ASCII)
_REMOTE_URL = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(?P<host>[^/:]+)(?::\d+)?[/:](?P<path>.+)")
_PACKAGE_ALIASES = {"ansible": ["ansible-core"]}


def derive_repository_names(url: str) -> set[str]:
    """Return the URL's last segment, and its host and path, under which the Go proxy serves any repository."""
    url = url.strip().rstrip("/").removesuffix(".git")
    name, remote = posixpath.basename(url), _REMOTE_URL.fullmatch(url)
    paths = [f"{remote['host']}/{remote['path']}"] if remote else []
    return set(filter(_PACKAGE_NAME.fullmatch, [name, *paths, *_PACKAGE_ALIASES.get(name.lower(), [])]))


def parse_manifest_names(path: str, content: bytes) -> set[str]:
    """Return the package names that the manifest declares. Raise ValueError if it cannot be parsed."""
    try:
        candidates = list(_MANIFEST_PARSERS[posixpath.basename(path)](content.decode("utf-8-sig", errors="replace")))
    except (configparser.Error, AttributeError, KeyError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return {name for name in candidates if isinstance(name, str) and _PACKAGE_NAME.fullmatch(name)}


def _parse_package_json(text: str) -> Iterator[object]:
    yield json.loads(text).get("name")


def _parse_pyproject(text: str) -> Iterator[object]:
    document = tomllib.loads(text)
    yield document.get("project", {}).get("name")
    yield document.get("tool", {}).get("poetry", {}).get("name")


def _parse_setup_cfg(text: str) -> Iterator[object]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    yield parser.get("metadata", "name", fallback=None)


def _scan_setup_py(text: str) -> Iterator[object]:
    """Match a pattern instead of running or parsing the file, because it may target any Python version."""
    yield from re.findall(r"""(?:\bname|\bNAME|\bPACKAGE_NAME)["']?[ \t]*[=:][ \t]*["']([\w.-]+)["']""", text)


def _parse_go_mod(text: str) -> Iterator[object]:
    yield from re.findall(r'^[ \t]*module[ \t]+"?([^\s"]+)', text, re.MULTILINE)


_MANIFEST_PARSERS: dict[str, Callable[[str], Iterator[object]]] = {
    "package.json": _parse_package_json,
    "pyproject.toml": _parse_pyproject,
    "setup.cfg": _parse_setup_cfg,
    "setup.py": _scan_setup_py,
    "go.mod": _parse_go_mod,
}
