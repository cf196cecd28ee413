"""The validated value types of task.toml. Each error message is a predicate that follows the field's name."""

import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

_MIB_PER_UNIT = {"K": 1 / 1024, "M": 1, "G": 1024}
_LEGACY_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+) *([KMG])")
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
# The last label must not be numeric, or a mistyped IP address would be accepted as a host name.
_HOST_NAME = re.compile(rf"(?:\*\.)?(?:{_DNS_LABEL}\.)*(?![0-9]+$){_DNS_LABEL}")
_IMAGE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,511}")


class TomlTable(BaseModel):
    """A table of task.toml. Unknown keys are ignored, as they are by Harbor."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def _reject_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("is a boolean; expected a number")
    return value


def _parse_legacy_size(value: object) -> int:
    size = _LEGACY_SIZE.fullmatch(str(value).strip().upper())
    if size is None:
        raise ValueError('is not a size; expected a number followed by K, M or G, such as "2G"')
    return int(float(size[1]) * _MIB_PER_UNIT[size[2]])


def _parse_user(value: object) -> str:
    if type(value) not in (str, int) or not re.fullmatch(r"\w[\w.:@$-]*", str(value)):
        raise ValueError('is not a user; expected a name or a UID, such as "root" or 1000')
    return str(value)


def _validate_image(value: str) -> str:
    if not _IMAGE_NAME.fullmatch(value):
        raise ValueError('is not an image name; expected one such as "team/task:1.0"')
    return value


def _normalize_host(value: str) -> str:
    host = value.strip().lower().rstrip(".")
    if _HOST_NAME.fullmatch(host):
        return host
    if "%" not in host:  # an IPv6 zone ID is valid only on the machine that defines it
        with suppress(ValueError):
            return str(ip_network(host) if "/" in host else ip_address(host))
    raise ValueError("is not a host; expected a name, *.name, an IP address or a CIDR range, with no scheme or port")


def _reject_nul(value: str) -> str:
    if "\0" in value:
        raise ValueError("contains a NUL character, which cannot be passed to a process; remove it")
    return value


def _validate_variable_name(value: str) -> str:
    if not (value.isascii() and value.isidentifier()):
        raise ValueError("is not a valid variable name; expected [A-Za-z_][A-Za-z0-9_]*")
    return value


def _require_absolute_path(value: str) -> str:
    if not value.startswith("/"):
        raise ValueError('is not an absolute path; start it with "/"')
    return value


def _reject_parent_segments(value: str) -> str:
    if not value or ".." in PurePosixPath(value).parts:
        raise ValueError('is empty or contains ".."; expected a normalized path')
    return value


def _validate_destination(value: str) -> str:
    path = PurePosixPath(value)
    if path.is_absolute() or "\\" in value or str(path) in (".", "manifest.json"):
        raise ValueError("is not a valid destination; expected a relative POSIX path other than manifest.json")
    return value


def _convert_empty_to_none(value: object) -> object:
    return None if value == "" else value


PositiveFloat = Annotated[float, Field(gt=0), BeforeValidator(_reject_boolean)]
NonNegativeFloat = Annotated[float, Field(ge=0), BeforeValidator(_reject_boolean)]
NonNegativeInt = Annotated[int, Field(ge=0), BeforeValidator(_reject_boolean)]
Mebibytes = Annotated[int, Field(gt=0), BeforeValidator(_reject_boolean)]
LegacySize = Annotated[int, Field(gt=0), BeforeValidator(_parse_legacy_size)]
UserSpec = Annotated[str, BeforeValidator(_parse_user)]
AllowedHost = Annotated[str, AfterValidator(_normalize_host)]
ImageName = Annotated[str, AfterValidator(_validate_image)]
NulFreeString = Annotated[str, AfterValidator(_reject_nul)]
EnvironmentVariables = dict[Annotated[NulFreeString, AfterValidator(_validate_variable_name)], NulFreeString]
ArtifactPath = Annotated[NulFreeString, AfterValidator(_reject_parent_segments)]

_EMPTY_AS_NONE = BeforeValidator(_convert_empty_to_none)
OptionalImage = Annotated[ImageName | None, _EMPTY_AS_NONE]
OptionalWorkdir = Annotated[Annotated[NulFreeString, AfterValidator(_require_absolute_path)] | None, _EMPTY_AS_NONE]
OptionalDestination = Annotated[Annotated[ArtifactPath, AfterValidator(_validate_destination)] | None, _EMPTY_AS_NONE]
