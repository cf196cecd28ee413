"""Reads one task directory into a HarborTask, or into the list of problems that prevent it from running."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

from dradar_operator.api.records.harbor_task import (
    AgentDefinition,
    ArtifactDefinition,
    ContainerDefinition,
    HarborTask,
    SolutionDefinition,
    VerifierDefinition,
)
from dradar_operator.api.text import sanitize_line
from dradar_operator.formats.harbor_task.config import EnvironmentTable, TaskConfig
from dradar_operator.formats.harbor_task.images import (
    ENVIRONMENT_CONTEXT,
    TESTS_CONTEXT,
    BuiltImage,
    get_built_image,
    list_build_contexts,
)
from dradar_operator.formats.harbor_task.parsing import parse_config
from dradar_operator.formats.harbor_task.task_directory import (
    CONFIG_FILE,
    INSTRUCTION_FILE,
    PRE_ARTIFACTS_SCRIPT,
    SOLUTION_SCRIPT,
    InvalidTaskError,
    TaskDirectory,
)
from dradar_operator.formats.harbor_task.unsupported import check_environment_files, check_settings, check_test_files

MAX_CONFIG_KIB = 64
MAX_INSTRUCTION_KIB = 1024
MAX_PROBLEMS = 20
ARTIFACTS_DIRECTORY = "/logs/artifacts"

_VARIABLE_REFERENCE = re.compile(r"\$\{(?P<name>[^:}]+)(?::-(?P<default>.*))?\}")


@dataclass(frozen=True)
class ParseResult:
    """`task` is None exactly when `problems` is not empty."""

    name: str
    image: str | None = None
    task: HarborTask | None = None
    problems: tuple[str, ...] = ()


def read_config(directory: TaskDirectory) -> TaskConfig:
    """Parse the directory's task.toml. Raise InvalidTaskError if it is missing or invalid."""
    return parse_config(directory.read_text(CONFIG_FILE, MAX_CONFIG_KIB))


def read_task(
    path: Path, values: Mapping[str, str], built_images: Mapping[str, BuiltImage] | None = None
) -> ParseResult:
    """Read the task at `path`. `${VAR}` references resolve from `values` only, never from the process environment.

    `built_images` is the task's entry in the image lock, keyed by build context.
    """
    directory = TaskDirectory(path)
    try:
        config = read_config(directory)
    except InvalidTaskError as error:
        return ParseResult(directory.name, problems=_format_problems(list(error.problems)))
    resolver = _TaskResolver(directory, config, values, built_images or {})
    task = resolver.resolve_task()
    problems = _format_problems(resolver.problems)
    return ParseResult(directory.name, task.container.image or None, None if problems else task, problems)


class _TaskResolver:
    """Accumulates problems instead of stopping at the first. The task is valid only if `problems` stays empty."""

    def __init__(
        self,
        directory: TaskDirectory,
        config: TaskConfig,
        values: Mapping[str, str],
        built_images: Mapping[str, BuiltImage],
    ) -> None:
        self.problems: list[str] = []
        self._directory = directory
        self._config = config
        self._values = values
        self._images = {ENVIRONMENT_CONTEXT: config.environment.docker_image, TESTS_CONTEXT: config.verifier_image}
        with self._collect_problems():
            for context in list_build_contexts(config, directory):
                with self._collect_problems():
                    self._images[context] = get_built_image(context, directory, built_images)

    def resolve_task(self) -> HarborTask:
        config, agent = self._config, self._config.agent
        self.problems.extend(check_settings(config))
        for check_files in (check_environment_files, check_test_files):
            with self._collect_problems():
                self.problems.extend(check_files(config, self._directory))
        container = self._resolve_container("environment", config.environment)
        return HarborTask(
            name=self._directory.name,
            package=config.task.name,
            metadata=config.metadata,
            instruction=self._read_instruction(),
            container=container,
            agent=AgentDefinition(agent.timeout_sec, agent.user, agent.resolve_network(container.network)),
            runs_pre_artifacts=self._has_file(PRE_ARTIFACTS_SCRIPT),
            collect=config.verifier.collect,
            artifacts=_add_default_artifact(config.artifacts),
            verifier=self._resolve_verifier(container),
            solution=self._resolve_solution(),
        )

    def _read_instruction(self) -> str:
        if self._config.steps:  # a multi-step task has one instruction per step
            return ""
        with self._collect_problems():
            instruction = _strip_canary(self._directory.read_text(INSTRUCTION_FILE, MAX_INSTRUCTION_KIB))
            if not instruction or "\0" in instruction:
                raise InvalidTaskError(f"{INSTRUCTION_FILE} is empty or contains NUL; expected the prompt, in UTF-8.")
            return instruction
        return ""

    def _resolve_container(
        self, table_name: str, environment: EnvironmentTable, verifier_image: str | None = None
    ) -> ContainerDefinition:
        return ContainerDefinition(
            image=verifier_image or self._images[ENVIRONMENT_CONTEXT] or "",
            workdir=environment.workdir,
            env=self._expand_variables(table_name, environment.env),
            resources=environment.resources,
            network=environment.default_network,
            start_timeout_sec=environment.build_timeout_sec,
            healthcheck=environment.healthcheck,
            uploads_environment=not verifier_image and self._should_upload_environment(),
        )

    def _should_upload_environment(self) -> bool:
        with self._collect_problems():
            # With a Dockerfile, environment/ is a build context, so the image already contains its files.
            is_build_context = self._directory.has_entry("environment/Dockerfile")
            return not is_build_context and self._directory.validate_tree("environment") > 0
        return False

    def _resolve_verifier(self, agent_container: ContainerDefinition) -> VerifierDefinition:
        table, verifier_image = self._config.verifier, self._images[TESTS_CONTEXT]
        container = agent_container
        if table.environment:
            # [verifier.environment] inherits the agent's image, but not its workdir, variables or network access.
            container = self._resolve_container("verifier.environment", table.environment, verifier_image)
        elif verifier_image:
            container = replace(container, image=verifier_image, uploads_environment=False)
        return VerifierDefinition(
            timeout_sec=table.timeout_sec,
            user=table.user,
            network=table.resolve_network(container.network),
            env=self._expand_variables("verifier", table.env),
            container=container if table.is_separate else None,
            uploads_tests=verifier_image is None,
        )

    def _resolve_solution(self) -> SolutionDefinition | None:
        if not self._has_file(SOLUTION_SCRIPT):
            return None
        with self._collect_problems():
            self._directory.validate_tree("solution")
        return SolutionDefinition(self._expand_variables("solution", self._config.solution.env))

    def _expand_variables(self, table_name: str, env: Mapping[str, str]) -> dict[str, str]:
        """Expand as Harbor does: a reference must be the entire value, and an empty value overrides the default."""
        expanded = dict(env)
        for key, raw_value in env.items():
            if reference := _VARIABLE_REFERENCE.fullmatch(raw_value):
                name = reference["name"]
                expanded[key] = self._values.get(name, reference["default"])
                if expanded[key] is None:
                    self.problems.append(
                        f"{CONFIG_FILE}: {table_name}.env.{key} needs a value for {name}; "
                        f"set it, or add a default with ${{{name}:-VALUE}}."
                    )
        return expanded

    def _has_file(self, name: str) -> bool:
        with self._collect_problems():
            return self._directory.has_file(name)
        return False

    @contextmanager
    def _collect_problems(self) -> Iterator[None]:
        """Suppress an InvalidTaskError from the block, and add its problems to `problems`."""
        try:
            yield
        except InvalidTaskError as error:
            self.problems.extend(error.problems)


def _strip_canary(text: str) -> str:
    """Remove the leading canary comments, which mark benchmark data, and the blank lines after them."""
    lines = dropwhile(_is_canary, text.split("\n"))
    return "\n".join(dropwhile(lambda line: not line.strip(), lines))


def _is_canary(line: str) -> bool:
    line = line.strip().lower()
    return "canary" in line and (line.startswith("#") or (line.startswith("<!--") and line.endswith("-->")))


def _add_default_artifact(artifacts: tuple[ArtifactDefinition, ...]) -> tuple[ArtifactDefinition, ...]:
    is_declared = any(artifact.source.rstrip("/") == ARTIFACTS_DIRECTORY for artifact in artifacts)
    return artifacts if is_declared else (ArtifactDefinition(source=ARTIFACTS_DIRECTORY), *artifacts)


def _format_problems(problems: list[str]) -> tuple[str, ...]:
    """Deduplicate, truncate to MAX_PROBLEMS, and sanitize for display."""
    distinct = list(dict.fromkeys(problems))
    if (omitted_count := len(distinct) - MAX_PROBLEMS) > 0:
        distinct[MAX_PROBLEMS:] = [f"{CONFIG_FILE} has {omitted_count} more problems; fix these and check again."]
    return tuple(map(sanitize_line, distinct))
