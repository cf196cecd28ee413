"""The capture command, which copies a task's answer into numbered files. It never creates a commit."""

import argparse
import os
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

from . import tools
from .bindings import BoundCredentials
from .files import (
    CommandBlockedError,
    Json,
    check_precondition,
    create_json_file,
    format_member_name,
    hash_json,
    measure_file,
    read_json,
)

_SCHEMAS = {
    "deepswe": "dradar.git-collection/1",
    "pompeii": "dradar.pompeii-collection/1",
    "tb4": "dradar.terminalbench-collection/1",
    "science": "dradar.science-native/1",
}


def capture_answer(args: argparse.Namespace) -> Json:
    """Copy the answer to `--output`, and return the capture's receipt."""
    check_precondition(args.exit_confirmed, "exit_unconfirmed", "capture requires --exit-confirmed")
    recommendation = read_json(args.recommendation)
    task = _find_contract(recommendation, args.root)
    _check_user(task)
    collector = _AnswerCollector(task, BoundCredentials(args), args.output)
    tools.check_output_path(args.output, [task])
    args.output.mkdir()

    try:
        collection = collector.collect_files()
    except OSError as error:
        raise CommandBlockedError("read_failed", str(error)) from error
    receipt = {
        "task": recommendation["task"],
        "collection_sha256": hash_json(collection),
        "auth_bindings_sha256": args.auth_bindings_sha256,
    }
    create_json_file(args.output / "collection.json", collection)
    create_json_file(args.output / "CAPTURE.json", receipt)
    return receipt


def _find_contract(recommendation: Json, root: Path) -> tools.TaskContract:
    expected_key = recommendation["task"]["task_id"], recommendation["collect"]["helper"]["task_contract_sha256"]
    for task in tools.load_contracts(root):
        if (task.fields["task_id"], task.sha256) == expected_key:
            return task
    raise CommandBlockedError(
        "contract_mismatch", f"tasks.json has no task with the ID and contract digest {expected_key}"
    )


def _check_user(task: tools.TaskContract) -> None:
    """Check the UID, GID and HOME if the root is /. Any other root is a test's temporary directory."""
    if task.root == Path("/"):
        user = {"uid": os.geteuid(), "gid": os.getegid(), "home": os.environ.get("HOME")}
        check_precondition(
            user == task.fields["user"], "wrong_user", f"expected user {task.fields['user']}, got {user}"
        )


class _AnswerCollector:
    def __init__(self, task: tools.TaskContract, credentials: BoundCredentials, output: Path) -> None:
        self._task, self._credentials, self._output = task, credentials, output
        self._files: list[Json] = []
        self._directories: list[Json] = []
        self._excluded: list[str] = []

    def collect_files(self) -> Json:
        fields = self._task.fields
        git = self._export_patch() if fields["collect_command"] else None
        not_found = []
        for role, paths in ("answer", fields["declared"]), ("auxiliary", fields["implicit"]):
            for path in paths:
                if _is_absent(self._task.resolve_path(path)):
                    not_found.append({"path": path, "status": "not_found"})
                else:
                    self._add_path(path, role)
        return {
            "schema": _SCHEMAS[fields["library"]],
            "git": git,
            "files": self._files,
            "directories": self._directories,
            "missing_artifacts": not_found,
            "excluded_auth_sources": self._excluded,
        }

    def _export_patch(self) -> Json:
        fields = self._task.fields
        patch = self._task.resolve_path(fields["patch"])
        patch.parent.mkdir(parents=True, exist_ok=True)
        self._run_in_project(fields["collect_command"].replace(fields["patch"], shlex.quote(str(patch))))
        self._add_path(fields["patch"], "patch")
        return {"collect_exit_code": 0, "head": self._run_in_project("git rev-parse HEAD")}

    def _run_in_project(self, command: str) -> str:
        project_directory = self._task.resolve_path(self._task.fields["project_dir"])
        process = subprocess.run(["bash", "-c", command], cwd=project_directory, capture_output=True, text=True)
        check_precondition(
            process.returncode == 0, "collect_failed", f"exit code {process.returncode}: {process.stderr[:300]}"
        )
        return process.stdout.strip()

    def _add_path(self, name: str, role: str) -> None:
        source = self._task.resolve_path(name)
        initial_stat = source.stat()
        mode = stat.S_IMODE(initial_stat.st_mode)
        if source in self._credentials:
            self._excluded.append(name)
        elif stat.S_ISDIR(initial_stat.st_mode):
            self._directories.append({"name": name, "mode": mode})
            for child in sorted(source.iterdir()):
                self._add_path(f"{name}/{child.name}", role)
        else:
            check_precondition(stat.S_ISREG(initial_stat.st_mode), "read_failed", f"{name} is not a regular file")
            destination = self._output / format_member_name(len(self._files) + 1)
            shutil.copyfile(source, destination)
            measured = measure_file(destination)
            is_unchanged = (source.stat().st_mtime_ns, measured["size_bytes"]) == (
                initial_stat.st_mtime_ns,
                initial_stat.st_size,
            )
            check_precondition(is_unchanged, "read_failed", f"{name} changed while it was read")
            self._files.append({"name": name, "role": role, "mode": mode, "slot": destination.name, **measured})


def _is_absent(path: Path) -> bool:
    """Return whether two lstat calls both give ENOENT. Any other OSError propagates as a read failure."""
    for _ in range(2):
        try:
            path.lstat()
        except FileNotFoundError:
            continue
        return False
    return True
