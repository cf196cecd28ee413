"""Prepares and checks the task container before any model time."""

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import TaskInputs
from dradar_operator.campaigns.run.pod.scripts import read_script
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import SidecarError

IMAGE_HINT = "Only the image's author can fix this: report it to DRadar's maintainers."

_PYTHON_CHECK_SCRIPT = "python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'"
_IMAGE_CHECK_SCRIPT = f"""project=$1; shift
for tool in node npm python3; do echo "$tool: $("$tool" --version 2>/dev/null || echo absent)"; done
for tool; do command -v "$tool" >/dev/null || {{ echo "the image has no $tool" >&2; exit 1; }}; done
{_PYTHON_CHECK_SCRIPT} 2>/dev/null ||
  {{ echo "the image has no Python 3.10 or later" >&2; exit 1; }}
[ -z "$project" ] || {{ cd "$project" && [ -r . ]; }}"""
# It writes, because access(2) does not detect a full disk. The file is unnamed, so it cannot enter the result.
_WRITE_CHECK_SOURCE = """import os, sys, tempfile
for directory in sys.argv[1:]:
    try:
        with tempfile.TemporaryFile(dir=directory, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        sys.exit(f"uid {os.getuid()} cannot write to {directory}: {error.strerror}")
"""
_UNPACK_INPUTS_SOURCE = read_script("unpack_inputs")


async def run_preparation(sandbox: Sandbox, recommendation: Recommendation) -> None:
    """Run the commands of `runtime.preparation`, unless the image already passes its check."""
    if not recommendation.preparation_commands:
        return
    check_argv = ["/bin/sh", "-c", recommendation.preparation_check or _PYTHON_CHECK_SCRIPT]
    if (await sandbox.run_job("check-preparation", check_argv, cwd="/")).ok:
        return
    env = {"DEBIAN_FRONTEND": "noninteractive"}
    for number, command in enumerate(recommendation.preparation_commands, 1):
        argv = ["/bin/sh", "-c", command]
        await sandbox.run_checked(f"prepare-image-{number}", argv, Reason.IMAGE_UNFIT, IMAGE_HINT, cwd="/", env=env)
    await sandbox.run_checked("recheck-preparation", check_argv, Reason.IMAGE_UNFIT, IMAGE_HINT, cwd="/")


async def check_dependencies(sandbox: Sandbox, recommendation: Recommendation) -> None:
    """Raise TerminalError if the image lacks a required program or a readable project directory."""
    # An input package may create the project directory later.
    project_dir = "" if recommendation.input_package else recommendation.project_dir
    tools = ["bash", "git"] if recommendation.collect_command else []
    argv = ["/bin/sh", "-c", _IMAGE_CHECK_SCRIPT, "check-image", project_dir, *tools]
    await sandbox.run_checked("check-image", argv, Reason.IMAGE_UNFIT, IMAGE_HINT, cwd="/")


async def check_writable(sandbox: Sandbox, recommendation: Recommendation) -> None:
    """Raise TerminalError unless the declared user can write to the project directory and HOME."""
    argv = ["python3", "-I", "-c", _WRITE_CHECK_SOURCE, recommendation.project_dir, recommendation.home]
    await sandbox.run_checked("check-writable", argv, Reason.IMAGE_UNFIT, IMAGE_HINT, cwd="/")


async def unpack_inputs(sandbox: Sandbox, recommendation: Recommendation, inputs: TaskInputs | None) -> None:
    """Extract the recommendation's input package. Raise RetryableError if `inputs` does not locate it."""
    package = recommendation.input_package
    assert package, "the recommendation requires no input package"
    requirement = f"The task needs the input package of {package.size_bytes} bytes with SHA-256 {package.sha256}"
    if inputs is None:
        raise RetryableError(Reason.INPUTS_MISSING, f"{requirement}. Set spec.inputs.")
    try:
        archive_path = await sandbox.import_input("inputs.tar.gz", inputs.path, package.size_bytes, package.sha256)
    except SidecarError as error:
        problem = f"For {inputs.path} on {inputs.claim_name}: {error}"
        message = f"{requirement}. {problem}. Copy the package there, or change spec.inputs."
        raise RetryableError(Reason.INPUTS_MISSING, message) from None
    argv = ["python3", "-c", _UNPACK_INPUTS_SOURCE, archive_path, recommendation.task_id, recommendation.project_dir]
    await sandbox.run_checked("unpack-inputs", argv, Reason.INPUTS_UNUSABLE, cwd="/")
