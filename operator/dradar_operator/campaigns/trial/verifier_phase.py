"""The verifier phase of a trial, following Harbor's protocol. The tests are uploaded only after the agent exits."""

from dradar_operator.api.records.execution_plan import ROOT_USER, AgentPlan, FileUpload, VerifierPlan
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.trial import scoring, shell
from dradar_operator.campaigns.trial.environment import TaskEnvironment
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.evidence import layout
from dradar_operator.protocol.messages import JobEndReason

_LOGS_DIR = "/logs/verifier"
_OUTPUT_TAIL_BYTES = 300


async def run_verifier(
    evidence: TaskEvidence, environment: TaskEnvironment, verifier: VerifierPlan, agent: AgentPlan | None
) -> dict[str, float]:
    """Run the tests, store their logs and return the rewards. `agent` is the one that ran in this container, if any.

    Raise TerminalError if the verifier times out or leaves no valid reward file.
    """
    root_sandbox = environment.root_sandbox
    if verifier.tests:
        upload = FileUpload(blob=verifier.tests, destination="/tests", cleared_directories=["/tests"])
        await environment.upload_archive("tests", upload, Reason.COLLECT_FAILED)
    await root_sandbox.run_checked("clear-verifier", shell.build_script_argv("clear-verifier"), Reason.COLLECT_FAILED)
    # The exit code is ignored, as in Harbor.
    job = await environment.as_user(verifier.user, verifier.env).run_job(
        layout.VERIFIER_JOB,
        shell.build_command_argv("/tests/test.sh 2>&1"),
        timeout=verifier.timeout_seconds,
        sweep=True,
    )
    if agent_user := _get_unprivileged_agent_user(environment, verifier, agent):
        # A background process of the agent could have written a reward file while the verifier ran.
        argv = shell.build_script_argv("clear-forgeries", agent_user)
        await root_sandbox.run_checked("clear-forgeries", argv, Reason.COLLECT_FAILED)
    export_job, logs = await root_sandbox.export_paths(layout.VERIFIER_LOGS_DIRECTORY, [_LOGS_DIR], "verifier-logs")
    if not export_job.ok:
        raise TerminalError(Reason.COLLECT_FAILED, await root_sandbox.describe_failure("verifier-logs", export_job))
    await evidence.store_files(root_sandbox, logs.files)
    if job.ending == JobEndReason.TIMED_OUT:
        raise TerminalError(
            Reason.VERIFIER_TIMED_OUT, f"The verifier exceeded its timeout of {verifier.timeout_seconds:g} s."
        )
    files_by_path = {file.path: file for file in logs.files}
    for file_name in scoring.REWARD_FILES:
        if file := files_by_path.get(f"{layout.VERIFIER_LOGS_DIRECTORY}/verifier/{file_name}"):
            return scoring.parse_rewards(file_name, await root_sandbox.read_file(file, Reason.REWARD_UNREADABLE))
    tail = await root_sandbox.read_tail(job.stdout if job.stdout.size else job.stderr, _OUTPUT_TAIL_BYTES)
    output = sanitize_line(tail.decode(errors="replace")) or "none"
    raise TerminalError(
        Reason.REWARD_MISSING, f"The verifier wrote no reward file to {_LOGS_DIR}. Last output: {output}"
    )


def _get_unprivileged_agent_user(
    environment: TaskEnvironment, verifier: VerifierPlan, agent: AgentPlan | None
) -> str | None:
    """Return the agent's user if the verifier runs as root and the agent does not."""

    def resolve_user(user_and_group: str | None) -> str:
        user = (user_and_group or str(environment.image.uid)).partition(":")[0]
        return ROOT_USER if user == "root" else user

    agent_user = resolve_user(agent.user) if agent else ROOT_USER
    return agent_user if agent_user != ROOT_USER and resolve_user(verifier.user) == ROOT_USER else None
