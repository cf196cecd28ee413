"""Builds the tool calls that make each agent CLI run a shell command."""

import json
import re

from fakes.canonical import Json
from fakes.provider.wire import FakeToolCall

_YIELD_MS = 30_000
_SHELL_TOOL_NAMES = ("bash", "Bash", "shell", "terminal")
_RUNNING_PATTERN = re.compile(r"running with (session|cell) ID (\w+)")


def build_start_call(tools: dict[str, Json], command: str) -> FakeToolCall | None:
    """Return a call that runs `command`, or None if `tools` (name to parameter schema) has no shell tool."""
    arguments = {"cmd": command, "yield_time_ms": _YIELD_MS}
    if "exec_command" in tools:
        return FakeToolCall("exec_command", arguments)
    if name := next((name for name in _SHELL_TOOL_NAMES if name in tools), None):
        required_arguments = dict.fromkeys(tools[name].get("required", []), "Run the command")
        return FakeToolCall(name, required_arguments | {"command": command})
    if "run_code" in tools:  # the only tool of DSH's PTC preset
        description = {"description": "Run the command"}
        code = f"return await tools.bash({json.dumps(description | {'command': command})});"
        return FakeToolCall("run_code", description | {"code": code})
    return build_codex_script_call(command) if "exec" in tools else None


def build_codex_script_call(command: str) -> FakeToolCall:
    """Return a call of `exec`, the JavaScript tool that is the only one Codex offers to newer models."""
    return FakeToolCall(
        "exec",
        f"let run = await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': _YIELD_MS})});\n"
        "let output = run.output;\n"
        "while (run.session_id) {\n"
        "  run = await tools.write_stdin({session_id: run.session_id, chars: ''});\n"
        "  output += run.output;\n"
        "}\n"
        "text(output);",
    )


def build_poll_call(output: str) -> FakeToolCall | None:
    """Return a call that polls the command if Codex's `output` says that it is still running, or else None."""
    if not (match := _RUNNING_PATTERN.search(output)):
        return None
    if match[1] == "session":
        return FakeToolCall("write_stdin", {"session_id": int(match[2]), "chars": ""})
    return FakeToolCall("wait", {"cell_id": match[2]})


def merge_outputs_by_command(outputs: tuple[str, ...]) -> tuple[str, ...]:
    """Return one output per finished command, by joining the outputs of its start call and poll calls."""
    merged_outputs, chunks = [], []
    for output in outputs:
        chunks.append(output)
        if not build_poll_call(output):
            merged_outputs.append("\n".join(chunks))
            chunks = []
    return tuple(merged_outputs)
