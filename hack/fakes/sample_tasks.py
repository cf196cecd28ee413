"""Writes small Harbor task directories, whose instructions contain directives for the fake provider."""

from pathlib import Path

SOLVE_COMMAND = "echo 42 > answer"
CHECK_CONDITION = '[ "$(cat answer)" = 42 ]'


def build_reward_script(condition: str) -> str:
    """Return a verifier script that writes reward 1 if the shell `condition` succeeds, and otherwise 0."""
    return f"if {condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt"


def write_sample_task(
    directory: Path,
    image: str,
    *,
    solve: str = SOLVE_COMMAND,
    test: str = build_reward_script(CHECK_CONDITION),
    prompt: str | None = None,
    environment: str = "",
    tables: str = "",
    top_level: str = "",
) -> None:
    """Write a task to `directory`.

    `top_level`, `environment` and `tables` are TOML fragments for task.toml: before the first table, inside
    [environment], and after it. The default `prompt` makes the fake provider run `solve`.
    """
    files = {
        "task.toml": f'{top_level}\n[environment]\ndocker_image = "{image}"\n{environment}\n{tables}\n',
        "instruction.md": f"Write the answer to the file `answer`. {prompt or f'[[run {solve}]]'}\n",
        "environment/Dockerfile": f"FROM {image}\n",
        "solution/solve.sh": f"#!/bin/sh\n{solve}\n",
        "tests/test.sh": f"#!/bin/sh\n{test}\n",
    }
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)


def write_demo_tasks(directory: Path, debian_image: str, bare_image: str) -> None:
    """Write the three tasks of `hack/demo eval`."""
    no_network = 'network_mode = "no-network"'
    write_sample_task(directory / "on-debian", debian_image, environment='workdir = "/tmp"')
    write_sample_task(directory / "on-busybox-offline", bare_image, environment=no_network)
    write_sample_task(directory / "answered-wrongly", bare_image, prompt="[[run echo 41 > answer]]")
