"""The URL layout of each package index format, and the packages to which a download path can belong."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from dradar_operator.protocol.egress import package_names

MAX_PATH_CHARACTERS = 1024
_MAX_MODULE_DEPTH = 6

# Clients percent-encode ! + : @ and ~. The index might decode any other escape differently from this module.
_SEGMENT_PATTERN = re.compile(r"(?!\.+$)([\w.!+:@~=,-]|%(21|2b|3a|40|7e))+", re.ASCII | re.IGNORECASE)
_SCOPE_SLASH_PATTERN = re.compile(r"^((?:@|%40)[\w.-]+)%2f", re.ASCII | re.IGNORECASE)
_ARCHIVE_PATTERN = r"\.(tar\.(gz|bz2|xz|zst)|tgz|zip)"

_PYPI_PAGE_PATTERN = re.compile(r"(\+?simple/)?(?P<name>[A-Za-z0-9][\w.-]*)/?")
_PYPI_FILE_PATTERN = re.compile(rf"(.+/)?[\w.-]+-v?\d[\w.!+-]*({_ARCHIVE_PATTERN}|\.whl|\.egg)(\.metadata)?")
_NPM_PATTERN = re.compile(
    r"(?P<name>(?P<scope>@[\w.-]+/)?(?P<base>[A-Za-z0-9][\w.-]*))"
    r"(/\w[\w.+-]*|/-/(?P=scope)?(?P=base)-\d[\w.+-]*\.tgz)?"
)
_GO_MODULE_PATTERN = re.compile(r"(?P<module>[^@:]+)/@(latest|v/list|v/[^/@]+\.(info|mod|zip))")
_GO_CHECKSUM_PATTERN = re.compile(
    r"(sumdb/[^/]+/)?(supported|latest|lookup/(?P<module>[^@:]+)@[^/@]+|tile/\d+/(\d+|data)(/x?\d+)+(\.p/\d+)?)"
)
_APT_LIST_PATTERN = re.compile(
    r"([^/]+/)?dists/.+/(InRelease|Release(\.gpg)?|by-hash/\w+/[0-9a-f]+|\w+\.diff/[\w.-]+"
    r"|(Packages|Sources|(Translation|Contents|Commands|Components)-[\w@-]+(\.yml)?)(\.(gz|xz|bz2|lz4|zst))?)"
)
_APT_PACKAGE_PATTERN = re.compile(r"([^/]+/)?pool/.+/(?P<source>[^/]+)/(?P<name>[^/_]+)_[^/]+\.deb")
_APK_PATTERN = re.compile(r"(.+/)?(APKINDEX\.tar\.gz|(?P<name>[^/]+)-\d[^/-]*-r\d+\.apk)")
_TOOLCHAIN_PATTERN = re.compile(
    rf"(.+/)?([^/]+{_ARCHIVE_PATTERN}|SHASUMS256\.txt|index\.(json|tab))(\.(sha256|asc|sig))?"
)


def parse_download_path(format_name: str, target: str) -> set[str] | None:
    """Return the normalized names of the packages to which `target`, relative to an index's URL, can belong.

    Return an empty set for the index's own metadata, and None if `target` is not a download in this format.
    """
    path, has_query, _ = target.partition("?")
    if format_name == "npm":
        path = _SCOPE_SLASH_PATTERN.sub(r"\1/", path)
    if len(path) > MAX_PATH_CHARACTERS or "#" in target or (has_query and format_name != "files"):
        return None
    if not all(map(_SEGMENT_PATTERN.fullmatch, path.removesuffix("/").split("/"))):
        return None
    return PATH_PARSERS[format_name](unquote(path))


def _parse_pypi_path(path: str) -> set[str] | None:
    if _PYPI_FILE_PATTERN.fullmatch(path):
        *directories, file_name = path.split("/")
        return package_names.parse_file_name(file_name) | set(map(package_names.normalize_name, directories[-1:]))
    page = _PYPI_PAGE_PATTERN.fullmatch(path)
    return {package_names.normalize_name(page["name"])} if page else None


def _parse_npm_path(path: str) -> set[str] | None:
    match = _NPM_PATTERN.fullmatch(path)
    return package_names.get_path_prefixes(match["name"]) if match else None


def _parse_go_path(path: str) -> set[str] | None:
    match = _GO_CHECKSUM_PATTERN.fullmatch(path) or _GO_MODULE_PATTERN.fullmatch(path)
    if not match:
        return None
    return package_names.get_path_prefixes(match["module"].replace("!", "")) if match["module"] else set()


def _parse_apt_path(path: str) -> set[str] | None:
    if package := _APT_PACKAGE_PATTERN.fullmatch(path):
        return {name for key in ("name", "source") for name in package_names.parse_system_package(package[key])}
    return set() if _APT_LIST_PATTERN.fullmatch(path) else None


def _parse_apk_path(path: str) -> set[str] | None:
    match = _APK_PATTERN.fullmatch(path)
    if not match:
        return None
    return package_names.parse_system_package(match["name"]) if match["name"] else set()


def _parse_archives_path(path: str) -> set[str] | None:
    return _parse_files_path(path) if _TOOLCHAIN_PATTERN.fullmatch(path) else None


def _parse_files_path(path: str) -> set[str]:
    """This format has no fixed layout, so a name matches at any position in the path."""
    segments = path.replace("!", "").removesuffix("/").split("/")
    names = package_names.parse_file_name(segments[-1])
    names.add(package_names.normalize_name(re.sub(f"{_ARCHIVE_PATTERN}$", "", segments[-1])))
    for start in range(len(segments)):
        names |= package_names.get_path_prefixes("/".join(segments[start : start + _MAX_MODULE_DEPTH]))
    return names


PATH_PARSERS: dict[str, Callable[[str], set[str] | None]] = {
    "pypi": _parse_pypi_path,
    "npm": _parse_npm_path,
    "go": _parse_go_path,
    "apt": _parse_apt_path,
    "apk": _parse_apk_path,
    "archives": _parse_archives_path,
    "files": _parse_files_path,
}
