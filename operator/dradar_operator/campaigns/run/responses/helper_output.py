"""The output of DRadar's helper and execution tool."""

import re
from dataclasses import dataclass

from dradar_operator.api.meta import Json
from dradar_operator.campaigns.run.responses.json_fields import (
    ContractError,
    find_value,
    parse_object,
    require_sha256,
    require_value,
)


@dataclass(frozen=True)
class PackReceipt:
    """The output of `pack`, which describes the bundle."""

    sha256: str
    size_bytes: int
    content_type: str

    @classmethod
    def parse(cls, stdout: str) -> PackReceipt:
        body, name = parse_output(stdout), "the helper's pack receipt"
        content_type = require_value(name, body, str, "content_type")
        if not re.fullmatch(r"[\x20-\x7e]{1,200}", content_type):
            raise ContractError(f"{name} has a content_type that is not a valid header value")
        return cls(
            sha256=require_value(name, body, str, "bundle_sha256"),
            size_bytes=require_value(name, body, int, "size_bytes"),
            content_type=content_type,
        )


@dataclass(frozen=True)
class ExecutionReceipt:
    """The output of the execution tool's `prepare`: a value for the metadata, and an entry for the log list."""

    metadata_value: Json
    log_entry: Json
    path: str
    sha256: str

    @classmethod
    def parse(cls, stdout: str) -> ExecutionReceipt:
        body, name = parse_output(stdout), "the execution tool's receipt"
        return cls(
            metadata_value=require_value(name, body, dict, "execution_environment"),
            log_entry=require_value(name, body, dict, "evidence"),
            path=require_value(name, body, str, "evidence.path"),
            sha256=require_sha256(name, body, "execution_environment.evidence_sha256"),
        )


def parse_output(output: str) -> Json:
    """Return the JSON object that is the whole of `output` or its last line, or {} if there is none."""
    return parse_object(output) or parse_object(output.strip().rpartition("\n")[2])


def parse_bindings_digest(stdout: str) -> str:
    """Return the digest of the bindings file from the output of `bind-auth`."""
    return require_value("the helper's bind-auth receipt", parse_output(stdout), str, "sha256", "auth_bindings_sha256")


def is_ready_for_model(ca_receipt: bytes) -> bool:
    """Return whether the receipt of `prepare-ca` allows the agent to start."""
    return parse_object(ca_receipt).get("ready_for_model_start") is True


def is_progress_advanced(stdout: str) -> bool:
    """Return whether the output of a progress send says that DRadar has a later report."""
    return (find_value(parse_output(stdout), str, "state", "status") or "").upper() == "ADVANCED"
