"""Builds the evidence directory of a finished evaluation."""

import io
import tarfile

from tests.support.exchange_builders import (
    ONE_CALL_EXCHANGES,
    encode_lines,
    make_request_lines,
    make_response_line,
    make_result_item,
)
from tests.support.results_builders import build_attempt, build_grading, build_results, build_trial

ARTIFACTS = {"/logs/artifacts": None, "out.txt": "answer.txt", "/app/absent": None}
_MALFORMED_EXCHANGES = encode_lines(
    *make_request_lines(3, make_result_item("unknown", "\ud800")),
    make_response_line(3, calls=[{"name": "patch", "arguments": "text"}]),
    None,
)


def build_artifacts_tar(files, links=None):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, target in (links or {}).items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, str(target)
            archive.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def write_evidence(directory, overrides=None):
    """Write six trials, one per outcome. `overrides` replaces evidence files of the trial named `passed`."""
    passed, regrade, timed_out = (
        build_attempt(1),
        build_grading(0.5, rewards={"a": 1, "b": 0}),
        build_attempt(0, outcome="TimedOut"),
    )
    results = build_results(
        build_trial("passed", "pi", build_attempt(reason="Evicted"), passed),
        build_trial("regraded", "pi", build_attempt(), gradings=[build_grading(1), regrade]),
        build_trial("timed-out", "pi", timed_out),
        build_trial("../invalid", "pi", build_attempt(reason="RewardMissing")),
        build_trial("control", "oracle", build_attempt(1, usage=None)),
        build_trial("pending", "pi"),
        task={"artifacts": ARTIFACTS},
        complete=False,
    )
    default_files = {
        "gateway/exchanges.jsonl": b"".join(ONE_CALL_EXCHANGES),
        "jobs/agent.stdout": b"working",
        "agent/agent/notes.txt": b"notes",
        "agent/sessions/1.jsonl": b"{}",
        "artifacts/artifacts.tar": build_artifacts_tar(
            {"./logs/artifacts/model.patch": b"diff", "./app/out.txt": b"42"}
        ),
    }
    files = {f"tasks/{passed.name}/{name}": content for name, content in (default_files | (overrides or {})).items()}
    files[f"tasks/{regrade.name}/jobs/verifier.stdout"] = b"1 of 2"
    files[f"tasks/{regrade.name}/verifier/verifier/reward.json"] = b'{"a": 1, "b": 0}'
    files[f"tasks/{timed_out.name}/gateway/exchanges.jsonl"] = b"".join(ONE_CALL_EXCHANGES + _MALFORMED_EXCHANGES)
    files["results.json"] = results.model_dump_json(by_alias=True).encode()
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory
