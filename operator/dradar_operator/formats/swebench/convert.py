"""Converts a row into a Harbor task directory. Only tests/, solution/ and [metadata] contain data hidden from agents.

The generated files enter the task's digest, which stored results contain. The templates here, the variable names in
task.sh and the files in scripts/ must therefore stay identical, byte for byte, including their comments.
"""

import json
import re
import shlex
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from dradar_operator.formats.git.commands import RepositoryCommands
from dradar_operator.formats.harbor_task.reader import ARTIFACTS_DIRECTORY
from dradar_operator.formats.harbor_task.task_directory import (
    CONFIG_FILE,
    INSTRUCTION_FILE,
    SOLUTION_SCRIPT,
    TEST_SCRIPT,
)
from dradar_operator.formats.swebench.files import InvalidInputError, read_input_text
from dradar_operator.formats.swebench.grading_overrides import GradingOverrides
from dradar_operator.formats.swebench.row import SwebenchRow, get_image_name, get_public_name

SWEBENCH_FORMAT = "swebench-pro"
MAX_SCRIPT_MIB = 1

_CONFIG_TEMPLATE = """\
[metadata]
format = {format}
instance_id = {instance_id}
repository_url = {repository_url}
base_commit_hash = {base}
fix_commit_hash = {fix}

[environment]
docker_image = {image}
workdir = "/app"
network_mode = "no-network"
build_timeout_sec = 3600

[verifier]
environment_mode = "separate"
network_mode = "public"
timeout_sec = 3600
user = "root"

[[verifier.collect]]
command = {collect}
timeout_sec = 900
user = "root"
"""
_INSTRUCTION_TEMPLATE = """\
The project {project} is checked out in /app. Change its code there so that it does what is described below.

Your edits to the working tree are your answer, committed or not. They will be checked by tests that you cannot see, \
so put the work into the project's own code and not into tests. Work the change out yourself: do not look for a later \
version of the project or for a published fix. End with a short account of what you changed.
"""
_ENV_INSTRUCTION = re.compile(r"^[ \t]*ENV[ \t]+(?P<name>[^\s=]+)(?P<rest>.*)$", re.MULTILINE)
_BINARY_DIFF = re.compile(r"^(Binary files .* differ|GIT binary patch)$", re.MULTILINE)


def write_row_task(
    row: SwebenchRow,
    upstream_directory: Path,
    destination: Path,
    commands: RepositoryCommands,
    image: str | None = None,
    overrides: GradingOverrides | None = None,
) -> Path:
    """Create the task directory in `destination`, and return it. Raise InvalidInputError if the row is ungradable.

    `upstream_directory` is a checkout of the benchmark's scripts. The task's collect hook requires that the baseline
    command of `commands` runs before the agent.
    """
    if not (row.fail_to_pass or row.pass_to_pass):
        raise InvalidInputError(f"{row.instance_id} requires no test to pass, so any patch would pass; exclude it.")
    run_scripts = f"run_scripts/{row.instance_id}"
    files = {
        CONFIG_FILE: _render_config(row, image or get_image_name(row), commands),
        INSTRUCTION_FILE: _render_instruction(row),
        TEST_SCRIPT: _read_bundled_script("test.sh"),
        "tests/score.py": _read_bundled_script("score.py"),
        "tests/few-cpus.cjs": _read_bundled_script("few-cpus.cjs"),
        "tests/required.json": json.dumps([*row.fail_to_pass, *row.pass_to_pass]),
        "tests/task.sh": _render_settings(row, overrides or GradingOverrides()),
        "tests/environment.sh": "".join(_render_exports(row, upstream_directory)),
        **{
            f"tests/{name}": _read_upstream_file(upstream_directory, f"{run_scripts}/{name}")
            for name in ("run_script.sh", "parser.py")
        },
    }
    if row.patch.strip():
        files |= {
            SOLUTION_SCRIPT: _read_bundled_script("solve.sh"),
            "solution/patch.diff": _remove_binary_diffs(row.patch),
        }
    directory = destination / get_public_name(row)
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        path.chmod(0o755 if name.endswith(".sh") else 0o644)
    return directory


def _render_config(row: SwebenchRow, image: str, commands: RepositoryCommands) -> str:
    values = {
        "format": SWEBENCH_FORMAT,
        "instance_id": row.instance_id,
        "repository_url": f"https://github.com/{row.repo}",
        "base": row.base_commit,
        "fix": row.fix_commit,
        "image": image,
        "collect": shlex.join(commands.build_changes_command(ARTIFACTS_DIRECTORY)),
    }
    return _CONFIG_TEMPLATE.format_map({key: json.dumps(value, ensure_ascii=False) for key, value in values.items()})


def _render_instruction(row: SwebenchRow) -> str:
    project = f"{row.repo} ({row.repo_language})" if row.repo_language else row.repo
    parts = {"Problem": row.problem_statement, "Requirements": row.requirements, "Interface": row.interface}
    text = _INSTRUCTION_TEMPLATE.format(project=project) + "".join(
        f"\n# {title}\n\n{part}\n" for title, part in parts.items() if part
    )
    # A problem statement may link to its fix commit.
    return re.sub(rf"{row.fix_commit[:7]}[0-9a-f]*", "[withheld]", text, flags=re.IGNORECASE)


def _render_settings(row: SwebenchRow, overrides: GradingOverrides) -> str:
    values = {
        "base": row.base_commit,
        # Only the last line: the earlier ones reset the working tree, which would discard the patch.
        "bring_tests": row.before_repo_set_cmd.strip().rpartition("\n")[2],
        "selected": ",".join(row.selected_test_files_to_run),
        "workers": str(overrides.workers),
        "install_headers": "yes" if overrides.install_linux_headers else "",
        "fixtures": " ".join(overrides.test_fixtures),
        "fixture_commit": overrides.test_fixture_commit or "",
    }
    return "".join(f"task_{name}={shlex.quote(value)}\n" for name, value in values.items())


def _render_exports(row: SwebenchRow, upstream_directory: Path) -> Iterator[str]:
    for layer in ("base", "instance"):
        path = f"dockerfiles/{layer}_dockerfile/{row.instance_id}/Dockerfile"
        dockerfile = re.sub(r"\\[ \t]*\n", "", _read_upstream_file(upstream_directory, path))
        for name, rest in _ENV_INSTRUCTION.findall(dockerfile):
            # In the legacy form, ENV NAME VALUE, the value extends to the end of the line.
            value = rest[1:] if rest.startswith("=") else '"' + rest.strip().strip('"').replace('"', r"\"") + '"'
            yield f"export {name}={value}\n"


def _remove_binary_diffs(patch: str) -> str:
    # CRLF in a diff header means that an editor converted the entire patch.
    if patch.partition("\n")[0].endswith("\r"):
        patch = patch.replace("\r\n", "\n")
    sections = re.split(r"^(?=diff --git )", patch, flags=re.MULTILINE)
    text_diffs = "".join(section for section in sections if not _BINARY_DIFF.search(section))
    return text_diffs if text_diffs.endswith("\n") else text_diffs + "\n"


def _read_upstream_file(upstream_directory: Path, name: str) -> str:
    return read_input_text(upstream_directory, name, MAX_SCRIPT_MIB).replace("\r\n", "\n")


def _read_bundled_script(name: str) -> str:
    """Return a file of scripts/. Its bytes enter stored task digests, so do not edit those files."""
    return resources.files(__package__).joinpath(f"scripts/{name}").read_text()
