"""A fake of DRadar's execution tool, served as `execution.py`. It runs standalone in the task container.

`prepare` compares the container with the task's row in the mapping, and writes an evidence file.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCHEMA = "dradar.execution-environment/1"
EVIDENCE_NAME = "runtime/execution-environment.json"
EVIDENCE_DIRECTORY = "/dradar-evidence"


def execute_command(arguments: list[str], tool_directory: Path, runtime: Json, root: Path) -> tuple[int, Json]:
    """Return the exit code and the object to print. Paths in `arguments` are relative to `root`."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("command", choices=["prepare"])
    for flag in "manifest-sha256 execution-id recommendation mapping image-inspect image-inspect-sha256 output".split():  # noqa: SIM905
        parser.add_argument(f"--{flag}", required=True)
    try:
        return 0, _prepare_evidence(parser.parse_args(arguments), tool_directory, runtime, root)
    except (ValueError, OSError, LookupError, TypeError) as error:
        return 1, {"status": "blocked", "error_type": type(error).__name__, "detail": str(error)}


def write_evidence(recommendation: Json, execution_id: str, observations: Json, output: Path) -> Json:
    """Create the evidence file, and return the metadata's value for it."""
    environment = recommendation["execution_environment"]
    identity = {key: environment[key] for key in ("schema", "revision", "image", "source_image")}
    evidence = {"execution_id": execution_id, "execution_environment": identity, **observations}
    content = json.dumps(evidence).encode()
    with output.open("xb") as file:
        file.write(content)
    return identity | {"evidence_sha256": hashlib.sha256(content).hexdigest()}


def observe_runtime() -> Json:
    return {
        "identity": {"cwd": str(Path.cwd()), "gid": os.getgid(), "home": os.environ.get("HOME"), "uid": os.getuid()},
        "missing_programs": [name for name in ("node", "npm") if shutil.which(name) is None],
    }


def _prepare_evidence(args: argparse.Namespace, tool_directory: Path, runtime: Json, root: Path) -> Json:
    recommendation = json.loads((root / args.recommendation.lstrip("/")).read_bytes())
    _read_verified(tool_directory / "MANIFEST.json", args.manifest_sha256)
    mapping = _read_verified(root / args.mapping.lstrip("/"), recommendation["execution_environment"]["revision"])
    (row,) = (row for row in mapping["rows"] if row["task"] == recommendation["task"])
    (image,) = _read_verified(root / args.image_inspect.lstrip("/"), args.image_inspect_sha256)

    # The server has no `image_id` for an image whose registry the test bed cannot read.
    if not re.fullmatch(row["image_id"] or "sha256:[0-9a-f]{64}", image["Id"]):
        raise ValueError(f"Id is {image['Id']}, expected {row['image_id']}")
    _check_equal("RepoDigests", image["RepoDigests"], [row["image"]])
    _check_equal("the platform", (image["Os"], image["Architecture"]), (row["os"], row["architecture"]))
    _check_equal("the runtime", runtime["identity"], row["runtime"])
    _check_equal("the list of missing programs", runtime["missing_programs"], [])
    _check_equal("the directory of --output", str(Path(args.output).parent), EVIDENCE_DIRECTORY)

    observations = {"image_id": image["Id"], "runtime": runtime["identity"]}
    metadata_value = write_evidence(recommendation, args.execution_id, observations, root / args.output.lstrip("/"))
    log_entry = {"name": EVIDENCE_NAME, "role": "other", "path": args.output}
    return {"execution_environment": metadata_value, "evidence": log_entry}


def _read_verified(path: Path, expected_sha256: str) -> Any:
    content = path.read_bytes()
    _check_equal(f"the SHA-256 of {path.name}", hashlib.sha256(content).hexdigest(), expected_sha256)
    return json.loads(content)


def _check_equal(subject: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise ValueError(f"{subject} is {actual}, expected {expected}")


if __name__ == "__main__":
    exit_code, result = execute_command(sys.argv[1:], Path(__file__).parent, observe_runtime(), Path("/"))
    print(json.dumps(result))
    sys.exit(exit_code)
