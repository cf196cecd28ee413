"""Normalization of package names, so that a blocked name matches every form in which it can be requested."""

import re

_GO_SUFFIX_PATTERN = re.compile(r"\.git(?=/|$)|[/.]v\d+$")
_VERSION_SEPARATOR_PATTERN = re.compile(r"-(?=v?\d)")
_LANGUAGE_PREFIX_PATTERN = re.compile(r"^(python\d*|py\d*|pypy\d*|node|nodejs|libjs|ruby)-")
_SUBPACKAGE_SUFFIX_PATTERN = re.compile(r"-(dev|doc|docs|pyc|dbg|dbgsym|common|data|bin|tests?)$")


def normalize_name(name: str) -> str:
    name = name.strip().strip("/").lower()
    if "/" in name and not name.startswith("@"):
        name = _GO_SUFFIX_PATTERN.sub("", name)
    return re.sub(r"[-_.]+", "-", name)


def get_aliases(package: str) -> set[str]:
    """Return the normalized name and, for a scoped npm package or a Go module, its name in Linux distributions."""
    name = normalize_name(package)
    namespace, _, path = name.partition("/")
    if not path:
        return {name}
    prefix = f"node-{namespace[1:]}" if namespace.startswith("@") else f"golang-{namespace.rpartition('-')[0]}"
    return {name, f"{prefix}-{path.replace('/', '-')}"}


def get_path_prefixes(path: str) -> set[str]:
    """Return `path` and its ancestors, normalized: a Go module's parent modules, or an npm package's scope."""
    segments = path.split("/")
    return {normalize_name("/".join(segments[:end])) for end in range(1, len(segments) + 1)}


def parse_file_name(file_name: str) -> set[str]:
    """Return every possible package name, because the boundary between name and version is ambiguous."""
    name = normalize_name(file_name)
    return {name[: separator.start()] for separator in _VERSION_SEPARATOR_PATTERN.finditer(name)}


def parse_system_package(package: str) -> set[str]:
    """Return an apt or apk package's name with and without its language prefix and its subpackage suffix."""
    name = normalize_name(package)
    names = {name, _SUBPACKAGE_SUFFIX_PATTERN.sub("", name)}
    return names | {_LANGUAGE_PREFIX_PATTERN.sub("", candidate) for candidate in names}
