"""A sample project with many independent bugs, as SWE-bench Pro rows and as Harbor tasks.

Two thirds of the bugs are in formula files from which a module is generated, so a fix that does not regenerate the
module fails. The project's image is built from this file alone, so it imports only the standard library.
"""

import csv
import difflib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

MAX_BUGS = 220
PROJECT = "fake-project"
REPOSITORY = f"fakes/{PROJECT}"

_GENERATE_COMMAND = "python3 tools/generate.py"
_GENERATED_PATH = "abacus/formulas.py"
_SIGNATURE = "Test <test@example.invalid> 1700000000 +0000"
_HEADER = "# Generated from formulas/. See CONTRIBUTING.md.\n"
_FUNCTION = "\n\ndef {name}(value):\n    return {formula}\n"

_GENERATOR = f"""\
from pathlib import Path

root = Path(__file__).resolve().parent.parent
paths = sorted(root.glob("formulas/*.txt"))
functions = [{_FUNCTION!r}.format(name=path.stem, formula=path.read_text().strip()) for path in paths]
(root / {_GENERATED_PATH!r}).write_text({_HEADER!r} + "".join(functions))
"""
_EXISTING_TEST = """\
import unittest

from abacus import formulas


class Formulas(unittest.TestCase):
    def test_grows(self):
        self.assertGreater(formulas.price_001(2), formulas.price_001(1))
"""
_HIDDEN_TEST = """\
import unittest

from {module} import {name}


class Price(unittest.TestCase):
    def test_fee(self):
        self.assertEqual([{name}(0), {name}(5)], [{fee}, 15 + {fee}])
"""
_RUN_SCRIPT = """\
#!/bin/bash
cd "$PROJECT_ROOT" && python3 -m unittest --verbose ${1//,/ }
"""
_PARSER = r"""import json
import re
import sys

with open(sys.argv[2]) as log:
    results = re.findall(r"^(test_\w+) \(.*\) \.\.\. (\w+)$", log.read(), re.MULTILINE)
tests = [{"name": name, "status": "PASSED" if word == "ok" else "FAILED"} for name, word in results]
with open(sys.argv[3], "w") as output:
    json.dump({"tests": tests}, output)
"""
_HARBOR_CONFIG = """\
[metadata]
base_commit_hash = "{base}"
repository_url = "https://git.invalid/{repository}"

[environment]
docker_image = "{image}"
workdir = "/app"
network_mode = "no-network"
"""
_HARBOR_TEST = """\
#!/bin/bash
cd /app
if PYTHONPATH=/app:/tests python3 -m unittest test_hidden; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
"""


def build_partial_fix_command(bug_number: int) -> str:
    """Return a command that edits the source but does not regenerate. It passes only for every third bug."""
    return f"sed -i 's/ - / + /' {_get_source_path(bug_number)}"


def build_complete_fix_command(bug_number: int) -> str:
    """Return a command that fixes the bug. Like the other commands, it runs in the project directory."""
    return f"{build_partial_fix_command(bug_number)} && {_GENERATE_COMMAND}"


def build_wrong_fix_command(bug_number: int) -> str:
    """Return a command that replaces the operator with another wrong one."""
    return f"sed -i 's/ - / * /' {_get_source_path(bug_number)}"


def write_rows(directory: Path, image: str, count: int, format: str = "jsonl") -> Path:  # noqa: A002
    """Write bugs 1 to `count` to rows.jsonl, rows.json or rows.csv, and return the file's path."""
    rows = [_build_row(bug_number, image) for bug_number in _list_bug_numbers(count)]
    path = directory / f"rows.{format}"
    directory.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        if format == "csv":
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(rows)
        elif format == "json":
            json.dump(rows, file, indent=1)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write_scripts(directory: Path, count: int) -> None:
    """Write the SWE-bench Pro run scripts, parsers and Dockerfiles of bugs 1 to `count`."""
    for name in map(get_instance_id, _list_bug_numbers(count)):
        files = {
            f"run_scripts/{name}/run_script.sh": _RUN_SCRIPT,
            f"run_scripts/{name}/parser.py": _PARSER,
            f"dockerfiles/base_dockerfile/{name}/Dockerfile": "FROM scratch\nENV PROJECT_ROOT=/app\n",
            f"dockerfiles/instance_dockerfile/{name}/Dockerfile": "FROM base\nENV PYTHONDONTWRITEBYTECODE=1\n",
        }
        _write_files(directory, files)


def write_harbor_tasks(directory: Path, image: str, count: int) -> None:
    """Write bugs 1 to `count` as the task directories bug-001, bug-002 and so on."""
    for bug_number in _list_bug_numbers(count):
        files = {
            "task.toml": _HARBOR_CONFIG.format(base=list_commits()[0], repository=REPOSITORY, image=image),
            "instruction.md": _render_statement(bug_number) + "\n",
            "solution/solve.sh": f"#!/bin/bash\n{build_complete_fix_command(bug_number)}\n",
            "tests/test.sh": _HARBOR_TEST,
            "tests/test_hidden.py": _render_hidden_test(bug_number),
        }
        _write_files(directory / f"bug-{bug_number:03}", files)


def write_repository(directory: Path) -> None:
    """Check out the base commit, with each fix on a remote branch and one untracked file, as in a real image."""
    _import_history(directory)
    _run_git(directory, "reset", "--quiet", "--hard")
    _run_git(directory, "remote", "add", "origin", f"https://git.invalid/{REPOSITORY}")
    _write_files(directory, {"build.log": "Built.\n"})


def get_instance_id(bug_number: int) -> str:
    return f"instance_{REPOSITORY.replace('/', '__')}-{list_commits()[bug_number]}{'-vnan' if bug_number % 2 else ''}"


@cache
def list_commits() -> list[str]:
    """Return the commit IDs: the base at index 0, and each bug's fix at the bug's number."""
    with tempfile.TemporaryDirectory() as directory:
        _import_history(Path(directory))
        return _run_git(
            Path(directory),
            "rev-parse",
            "main",
            *(f"origin/fix-{bug_number}" for bug_number in _list_bug_numbers(MAX_BUGS)),
        ).split()


def _list_bug_numbers(count: int) -> range:
    if not 1 <= count <= MAX_BUGS:
        raise ValueError(f"count must be from 1 to {MAX_BUGS}, got {count}")
    return range(1, count + 1)


def _get_function_name(bug_number: int) -> str:
    return f"price_{bug_number:03}"


def _is_generated(bug_number: int) -> bool:
    return bug_number % 3 != 0


def _get_source_path(bug_number: int) -> str:
    return (
        f"formulas/{_get_function_name(bug_number)}.txt"
        if _is_generated(bug_number)
        else f"abacus/{_get_function_name(bug_number)}.py"
    )


def _get_module_name(bug_number: int) -> str:
    return "abacus.formulas" if _is_generated(bug_number) else f"abacus.{_get_function_name(bug_number)}"


def _render_statement(bug_number: int) -> str:
    function = f"{_get_module_name(bug_number)}.{_get_function_name(bug_number)}"
    return (
        f"fake-bug-{bug_number}: `{function}` subtracts its fee of {bug_number}. It should add it. "
        f"See {_get_source_path(bug_number)}."
    )


def _render_hidden_test(bug_number: int) -> str:
    return _HIDDEN_TEST.format(module=_get_module_name(bug_number), name=_get_function_name(bug_number), fee=bug_number)


def _get_test_path(bug_number: int) -> str:
    return f"tests/test_{_get_function_name(bug_number)}.py"


@cache
def _build_files(fixed_bug_number: int | None = None) -> dict[str, str]:
    files = {
        ".gitignore": "__pycache__/\n",
        "CONTRIBUTING.md": f"After a change in formulas/, run `{_GENERATE_COMMAND}`. It writes {_GENERATED_PATH}.\n",
        "pyproject.toml": f'[project]\nname = "{PROJECT}"\nversion = "1.0"\n',
        "abacus/__init__.py": '"""Prices."""\n',
        "tests/test_formulas.py": _EXISTING_TEST,
        "tools/generate.py": _GENERATOR,
        _GENERATED_PATH: _HEADER,
    }
    for bug_number in _list_bug_numbers(MAX_BUGS):
        formula = f"value * 3 {'+' if bug_number == fixed_bug_number else '-'} {bug_number}"
        function = _FUNCTION.format(name=_get_function_name(bug_number), formula=formula)
        files[_get_source_path(bug_number)] = f"{formula}\n" if _is_generated(bug_number) else function.lstrip()
        if _is_generated(bug_number):
            files[_GENERATED_PATH] += function
    return files


def _get_fixed_files(bug_number: int) -> dict[str, str]:
    return {path: text for path, text in _build_files(bug_number).items() if text != _build_files()[path]}


def _build_row(bug_number: int, image: str) -> dict[str, str]:
    base, fix = list_commits()[0], list_commits()[bug_number]
    test_path = _get_test_path(bug_number)
    return {
        "repo": REPOSITORY,
        "instance_id": get_instance_id(bug_number),
        "base_commit": base,
        "patch": _render_diff(_get_fixed_files(bug_number)),
        "test_patch": _render_diff({test_path: _render_hidden_test(bug_number)}),
        "problem_statement": _render_statement(bug_number),
        "requirements": f"- `{_get_function_name(bug_number)}(0)` returns {bug_number}.",
        "interface": "No new interface.",
        "repo_language": "python",
        "fail_to_pass": str(["test_fee"]),
        "pass_to_pass": json.dumps(["test_grows"]),
        "before_repo_set_cmd": f"git reset --hard {base}\ngit clean -fd\ngit checkout {fix} -- {test_path}",
        "selected_test_files_to_run": json.dumps([test_path, "tests/test_formulas.py"]),
        "image_name": image,
    }


def _render_diff(changed_files: Mapping[str, str]) -> str:
    lines = []
    for path, text in changed_files.items():
        old_text = _build_files().get(path, "")
        lines.append(f"diff --git a/{path} b/{path}\n" + ("" if old_text else "new file mode 100644\n"))
        names = (f"a/{path}" if old_text else "/dev/null", f"b/{path}")
        lines += difflib.unified_diff(old_text.splitlines(keepends=True), text.splitlines(keepends=True), *names)
    return "".join(lines)


def _import_history(directory: Path) -> None:
    def format_data(text: str) -> str:
        return f"data {len(text)}\n{text}\n"

    def format_commit(ref: str, message: str, parent: str, files: Mapping[str, str]) -> str:
        changes = "".join(f"M 644 inline {path}\n{format_data(text)}" for path, text in files.items())
        return f"commit refs/{ref}\ncommitter {_SIGNATURE}\n{format_data(message)}{parent}{changes}\n"

    stream = format_commit("heads/main", "Base", "", _build_files())
    for bug_number in _list_bug_numbers(MAX_BUGS):
        files = _get_fixed_files(bug_number) | {_get_test_path(bug_number): _render_hidden_test(bug_number)}
        stream += format_commit(
            f"remotes/origin/fix-{bug_number}",
            f"Add the fee of {_get_function_name(bug_number)}",
            "from refs/heads/main\n",
            files,
        )
    directory.mkdir(parents=True, exist_ok=True)
    _run_git(directory, "init", "--quiet", "--initial-branch=main", "--object-format=sha1")
    _run_git(directory, "fast-import", "--quiet", stdin=stream)


def _run_git(directory: Path, *arguments: str, stdin: str = "") -> str:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *arguments]
    return subprocess.run(
        command, cwd=directory, env=env, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def _write_files(directory: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if name.endswith(".sh"):
            path.chmod(0o755)


if __name__ == "__main__":
    write_repository(Path(sys.argv[1]))
