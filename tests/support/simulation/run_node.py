"""A fake node for DRadarRun. It simulates the agent and shell commands, and runs the fake DRadar helper in process."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from types import SimpleNamespace
from unittest.mock import patch

from dradar_operator.campaigns.run.pod.scripts import unpack_inputs
from fakes import execution_tool
from fakes.helper import capture, commands, preflight, progress, tools
from fakes.libraries import PATCH_PATH, TASKS
from fakes.sidecar import AgentExit
from tests.support.simulation.harness import CODEX_HOME, CODEX_VERSION_OUTPUT, LAST_MESSAGE_PATH
from tests.support.simulation.node import FakeNode, SimulatedContainer

PROGRESS_EVENT = {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}
_FIXED_OUTPUTS = {"version": CODEX_VERSION_OUTPUT, "inspect-platform": "linux x86_64\n", "date +%z": "+0000\n"}
"""Maps a job's name or command line to its standard output."""
_NO_OP_JOB_PREFIXES = ("check-image", "check-writable", "login-status", "patch-digest")


@dataclass
class AgentScenario(AgentExit):
    """The simulated behaviour of a run's agent."""

    events: list = field(default_factory=lambda: [PROGRESS_EVENT])
    answer: str | None = None
    """Overrides the correct answer."""


def build_usage_limit_agent(resets_at, now, seconds=30):
    """Return an agent that fails as Codex does at a usage limit: in local time, to the minute, with no zone."""
    reset_time = f"{resets_at:%-I:%M %p}"
    if resets_at.date() != now.date():
        suffix = {1: "st", 21: "st", 31: "st", 2: "nd", 22: "nd", 3: "rd", 23: "rd"}.get(resets_at.day, "th")
        reset_time = f"{resets_at:%b %-d}{suffix}, {resets_at.year} {reset_time}"
    message = f"You've hit your usage limit. Try again at {reset_time}."
    error_events = [{"type": "error", "message": message}, {"type": "turn.failed", "error": {"message": message}}]
    return AgentScenario(seconds=seconds, exit_code=1, events=[PROGRESS_EVENT, *error_events])


class FakeRunNode(FakeNode):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.agent = AgentScenario()
        self.agents_by_pod = {}
        """Maps a Pod name to the scenario that overrides `agent` in that Pod."""
        self.helper_lock = asyncio.Lock()
        """Serializes the helper's commands, because each one patches the helper's modules."""

    def create_container(self, manifest):
        return RunContainer(self, manifest)


class RunContainer(SimulatedContainer):
    def __init__(self, node, manifest):
        super().__init__(node, manifest)
        self.resolve_path("/dradar-evidence").mkdir(exist_ok=True)
        self._task = None
        self._committed_answer = ""

    async def start_agent(self, _argv, prompt):
        """Solve the task whose statement equals `prompt` byte for byte. Any other prompt fails the test."""
        agent = self._node.agents_by_pod.get(self.pod_name, self._node.agent)
        (self._task,) = (task for task in TASKS.values() if task.statement.encode() == prompt)
        self.write_file(self._task.answer_path, f"{agent.answer or self._task.expected}\n".encode())
        self.write_file(LAST_MESSAGE_PATH, b"Done.")
        for session in ("root", "child"):
            self.write_file(f"{CODEX_HOME}/sessions/2030/rollout-{session}.jsonl", b"{}\n")
        return agent, "".join(f"{json.dumps(event)}\n" for event in agent.events)

    async def simulate_command(self, name, argv, stdin):
        match argv:
            case ["python3", script, *arguments] if script.endswith("/helper.py"):
                return await self._run_helper(self.resolve_path(script).parent, arguments)
            case ["python3", script, *arguments] if script.endswith("/execution.py"):
                return self._run_execution_tool(self.resolve_path(script).parent, arguments)
            case ["/bin/sh", "-c", script, _, target] if "cat >" in script:
                self.write_file(target, stdin)
            case ["/bin/sh", "-c", script, _, target, *sources] if "cp -R" in script:
                self.copy_paths(sources, target)
            case ["/bin/sh", "-c", script] if "git commit" in script:
                self._committed_answer = self.resolve_path(self._task.answer_path).read_text()
            case ["bash", "-c", script] if script.startswith("git diff"):
                diff = f"\n+++ b/{self._task.path_from_project}\n+{self._committed_answer}"
                self.write_file(PATCH_PATH, diff.encode())
            case ["python3", "-c", _, archive, task_id, project] if name == "unpack-inputs":
                unpack_inputs.extract_repository(
                    str(self.resolve_path(archive)), task_id, str(self.resolve_path(project))
                )
            case _ if stdout := _FIXED_OUTPUTS.get(" ".join(argv)) or _FIXED_OUTPUTS.get(name):
                return 0, stdout
            case _ if not name.startswith(_NO_OP_JOB_PREFIXES):
                return 127, f"the simulation does not implement job {name}: {argv}"
        return 0, ""

    def _run_execution_tool(self, tool_directory, arguments):
        """Run the tool with the identity that it would observe in a container with this spec."""
        user = self.spec["securityContext"]
        home = next(variable["value"] for variable in self.spec["env"] if variable["name"] == "HOME")
        identity = {"cwd": self.working_directory, "gid": user["runAsGroup"], "home": home, "uid": user["runAsUser"]}
        runtime = {"identity": identity, "missing_programs": []}
        exit_code, result = execution_tool.execute_command(arguments, tool_directory, runtime, self.root)
        return exit_code, json.dumps(result)

    async def _run_helper(self, helper_directory, arguments):
        arguments = list(map(self._translate_argument, ["", *arguments], arguments, strict=False))
        loop = asyncio.get_running_loop()
        async with self._node.helper_lock:
            with _patch_helper(helper_directory, loop):
                if arguments[0] == "progress-send":
                    exit_code, result = await loop.run_in_real_thread(commands.execute_command, arguments)
                else:
                    exit_code, result = commands.execute_command(arguments)
        return exit_code, json.dumps(result)

    def _translate_argument(self, flag, argument):
        """Replace a container path with its host path, also inside the list that `--files` names."""
        if flag == "--files":
            entries = json.loads(self.resolve_path(argument).read_bytes())
            host_entries = [entry | {"path": str(self.resolve_path(entry["path"]))} for entry in entries]
            self.write_file(argument := f"{argument}.translated", json.dumps(host_entries).encode())
        is_container_path = PurePosixPath(argument).is_absolute() and flag != "--project-dir"
        return str(self.resolve_path(argument)) if is_container_path else argument


@contextlib.contextmanager
def _patch_helper(helper_directory, loop):
    """Make the helper use `helper_directory` and virtual time, and need neither system CA roots nor Git."""
    virtual_time = SimpleNamespace(monotonic=loop.time, monotonic_ns=lambda: round(loop.time() * 1e9))
    with (
        patch.object(tools, "DIRECTORY", helper_directory),
        patch.object(progress, "time", virtual_time),
        patch.multiple(preflight, _check_system_roots=lambda: None, _probe_tls=lambda: 200),
        patch.object(capture._AnswerCollector, "_run_in_project", lambda _self, _command: "0" * 40),
    ):
        yield
