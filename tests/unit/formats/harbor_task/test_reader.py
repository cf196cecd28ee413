"""Tests for resolving a valid task directory into a HarborTask."""

import pytest

from dradar_operator.api.records.harbor_task import (
    AgentDefinition,
    ContainerDefinition,
    Healthcheck,
    NetworkAccess,
    NetworkMode,
    SolutionDefinition,
    TaskResources,
    VerifierDefinition,
)
from tests.support.harbor_task_builders import IMAGE

PUBLIC, OFFLINE = NetworkAccess(NetworkMode.PUBLIC), NetworkAccess(NetworkMode.NONE)


def test_read_task_applies_defaults(task_reader):
    task = task_reader()
    assert task.container == ContainerDefinition(
        IMAGE, None, {}, TaskResources(None, None, None, 0, ()), PUBLIC, 600, None, False
    )
    assert task.agent == AgentDefinition(None, None, PUBLIC)
    assert task.verifier == VerifierDefinition(600, None, PUBLIC, {}, None, uploads_tests=True)
    assert (task.name, task.package, task.solution, task.runs_pre_artifacts) == ("sort", None, None, False)


def test_read_task_keeps_declared_settings(task_reader):
    toml = """
        version = "1.0"
        unknown_key = true
        task.name = "team/sorting"
        metadata.difficulty = "hard"
        agent = {timeout_sec = 90, user = 1000}
        verifier = {timeout_sec = 30.5, user = "root"}
        environment.os = "Linux"
        environment.workdir = "/src"
        environment.cpus = 0.5
        environment.gpus = 2
        environment.gpu_types = ["T4"]
        environment.healthcheck = {command = "true", retries = 9}
        solution.env = {FAST = "1"}
    """
    task = task_reader(toml, {"solution/solve.sh": "", "pre_artifacts.sh": ""})
    assert (task.package, task.metadata, task.runs_pre_artifacts) == ("team/sorting", {"difficulty": "hard"}, True)
    assert (task.agent.timeout_sec, task.agent.user) == (90, "1000")
    assert (task.verifier.timeout_sec, task.verifier.user) == (30.5, "root")
    assert (task.container.workdir, task.container.resources) == ("/src", TaskResources(0.5, None, None, 2, ("T4",)))
    assert task.container.healthcheck == Healthcheck(command="true", retries=9)
    assert task.solution == SolutionDefinition({"FAST": "1"})


@pytest.mark.parametrize(("size", "mib"), [("2G", 2048), (" 1.5g", 1536), ("512M", 512), ("2560k", 2)])
def test_legacy_sizes_convert_to_mebibytes(task_reader, size, mib):
    task = task_reader(f'environment.memory = "{size}"\nenvironment.storage = "{size}"\nenvironment.storage_mb = {mib}')
    assert (task.container.resources.memory_mb, task.container.resources.storage_mb) == (mib, mib)


@pytest.mark.parametrize(
    ("toml", "baseline", "agent", "verifier"),
    [
        ("", OFFLINE, OFFLINE, OFFLINE),
        ('environment.network_mode = "public"', PUBLIC, PUBLIC, PUBLIC),
        ('agent.network_mode = "public"', OFFLINE, PUBLIC, OFFLINE),
        ('verifier.network_mode = "public"', OFFLINE, OFFLINE, PUBLIC),
        ('verifier.environment_mode = "separate"', OFFLINE, OFFLINE, OFFLINE),
        ("verifier.environment.cpus = 1", OFFLINE, OFFLINE, PUBLIC),
    ],
)
def test_network_access_is_resolved_per_phase(task_reader, toml, baseline, agent, verifier):
    task = task_reader(f"environment.allow_internet = false\n{toml}")
    assert (task.container.network, task.agent.network, task.verifier.network) == (baseline, agent, verifier)


def test_allowed_hosts_are_normalized(task_reader):
    hosts = '["Example.ORG.", "*.example.org", "192.0.2.0/24", "2001:DB8:0::1"]'
    network = task_reader(f'agent = {{network_mode = "allowlist", allowed_hosts = {hosts}}}').agent.network
    assert network.allowed_hosts == ("example.org", "*.example.org", "192.0.2.0/24", "2001:db8::1")


def test_separate_verifier_defaults_to_agent_container(task_reader):
    task = task_reader('environment.cpus = 4\nverifier.environment_mode = "separate"')
    assert task.verifier.container == task.container


def test_verifier_environment_inherits_only_image(task_reader):
    verifier = task_reader('environment.workdir = "/src"\nverifier.environment.cpus = 2').verifier
    assert (verifier.container.image, verifier.container.workdir, verifier.uploads_tests) == (IMAGE, None, True)
    assert verifier.container.resources.cpus == 2


def test_verifier_image_disables_uploads(task_reader):
    files = {"tests/test.sh": None, "tests/Dockerfile": "", "environment/data": ""}
    verifier = task_reader('verifier.environment.docker_image = "grader"', files).verifier
    assert verifier.container.image == "grader"
    assert not verifier.uploads_tests
    assert not verifier.container.uploads_environment


def test_environment_is_uploaded_unless_build_context(task_reader):
    assert task_reader(files={"environment/data": ""}).container.uploads_environment
    assert not task_reader(files={"environment/Dockerfile": ""}).container.uploads_environment


def test_read_task_parses_collect_hooks_and_artifacts(task_reader):
    task = task_reader("""
        artifacts = ["/out.patch", {source = "/src", destination = "code", exclude = ["*.o"], service = "main"}]
        verifier.collect = [{command = "sync"}, {command = "make dump", timeout_sec = 5, user = 0}]
    """)
    hooks = [(entry.command, entry.timeout_sec, entry.user) for entry in task.collect]
    assert hooks == [("sync", 60, None), ("make dump", 5, "0")]
    artifacts = [(entry.source, entry.destination, entry.exclude) for entry in task.artifacts]
    assert artifacts == [("/logs/artifacts", None, ()), ("/out.patch", None, ()), ("/src", "code", ("*.o",))]
    assert len(task_reader('artifacts = ["/logs/artifacts/"]').artifacts) == 1


def test_only_leading_canary_lines_are_removed(task_reader):
    text = "<!-- a CANARY -->\n # canary 2\n\n  Feed it.\n# The canary\n"
    assert task_reader(files={"instruction.md": text}).instruction == "  Feed it.\n# The canary\n"


@pytest.mark.parametrize(
    ("raw_value", "expanded"),
    [("${A}", "a"), ("${A:-x}", "a"), ("${B:-x}", "x"), ("${B:-}", ""), ("${EMPTY:-x}", ""), ("/${A}", "/${A}")],
)
def test_variable_references_are_expanded(task_reader, raw_value, expanded):
    toml = "\n".join(f'{table}.env.V = "{raw_value}"' for table in ("environment", "verifier", "solution"))
    task = task_reader(toml, {"solution/solve.sh": ""}, A="a", EMPTY="")
    assert task.container.env == task.verifier.env == task.solution.env == {"V": expanded}


def test_variable_references_ignore_process_environment(problem_reader, monkeypatch):
    monkeypatch.setenv("KEY", "secret")
    assert problem_reader('verifier.env.V = "${KEY}"') == (
        "task.toml: verifier.env.V needs a value for KEY; set it, or add a default with ${KEY:-VALUE}.",
    )


def test_bom_and_crlf_do_not_change_task(task_reader):
    files = {
        "task.toml": '[environment]\ndocker_image = "a"\n[[verifier.collect]]\ncommand = """\na\nb"""\n',
        "instruction.md": "# canary\n\nCafé\nnow\n",
    }
    windows = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in files.items()}
    assert task_reader(files=windows) == task_reader(files=files)
