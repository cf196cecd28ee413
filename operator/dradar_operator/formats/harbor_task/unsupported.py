"""Checks for unsupported features and missing files. Each check yields problems, any of which rejects the task."""

from collections.abc import Iterator

from dradar_operator.formats.harbor_task.config import (
    MAIN_SERVICE,
    ArtifactTable,
    CollectTable,
    EnvironmentTable,
    TaskConfig,
)
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE, TEST_SCRIPT, TaskDirectory

# Harbor reads only the first name, but a task with any of them was written for several containers.
COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml")


def check_settings(config: TaskConfig) -> Iterator[str]:
    if config.steps:
        yield f"{CONFIG_FILE}: steps defines a multi-step task, which is not supported; make each step a task."
    yield from _check_environment_table("environment", config.environment)
    if config.verifier.environment:
        yield from _check_environment_table("verifier.environment", config.verifier.environment)
    yield from _check_services("artifacts", config.artifacts)
    yield from _check_services("verifier.collect", config.verifier.collect)


def check_environment_files(config: TaskConfig, directory: TaskDirectory) -> Iterator[str]:
    yield from _check_compose_files("environment", directory)
    if not config.environment.docker_image and not directory.has_entry("environment/Dockerfile"):
        yield f"{CONFIG_FILE}: environment.docker_image is missing; set it to the task's image."


def check_test_files(config: TaskConfig, directory: TaskDirectory) -> Iterator[str]:
    if config.steps or config.verifier_image:
        return
    if config.verifier.is_separate:
        yield from _check_compose_files("tests", directory)
        if directory.has_entry("tests/Dockerfile"):
            return
    if not directory.has_file(TEST_SCRIPT):
        yield f"{TEST_SCRIPT} is missing, so the task cannot be graded; add it."
    directory.validate_tree("tests")


def _check_environment_table(table_name: str, environment: EnvironmentTable) -> Iterator[str]:
    prefix = f"{CONFIG_FILE}: {table_name}"
    if environment.os.lower() != "linux":
        yield f"{prefix}.os requires {environment.os.title()}, but only Linux is supported; exclude the task."
    if environment.tpu is not None:
        yield f"{prefix}.tpu requires a TPU, which is not supported; remove it or exclude the task."
    if environment.mcp_servers:
        yield f"{prefix}.mcp_servers requires MCP servers, which are not supported; remove it or exclude the task."
    if environment.skills_dir:
        yield f"{prefix}.skills_dir provides agent skills, which are not supported; remove it or exclude the task."


def _check_services(field: str, entries: tuple[ArtifactTable | CollectTable, ...]) -> Iterator[str]:
    for index, entry in enumerate(entries):
        if entry.service.strip() != MAIN_SERVICE:
            yield (
                f"{CONFIG_FILE}: {field}[{index}].service is {entry.service!r}, but only the Compose service "
                f"{MAIN_SERVICE!r} is supported; remove the entry or exclude the task."
            )


def _check_compose_files(parent: str, directory: TaskDirectory) -> Iterator[str]:
    for name in COMPOSE_FILES:
        if directory.has_entry(f"{parent}/{name}"):
            yield f"{parent}/{name} needs Docker Compose, which is not supported; use one image or exclude the task."
