"""Tests for the problems that are reported for invalid or unsupported tasks."""

import pytest

from dradar_operator.formats.harbor_task.reader import MAX_PROBLEMS

SEPARATE = 'verifier.environment_mode = "separate"'


@pytest.mark.parametrize(
    ("toml", "expected_prefix"),
    [
        ('environment.os = "windows"', "environment.os requires Windows"),
        ('verifier.environment.os = "windows"', "verifier.environment.os requires Windows"),
        ('environment.tpu = {type = "v4", topology = "2x2"}', "environment.tpu requires a TPU"),
        ('environment.mcp_servers = [{name = "a"}]', "environment.mcp_servers requires MCP servers"),
        ('environment.skills_dir = "/skills"', "environment.skills_dir provides"),
        ('artifacts = [{source = "/a", service = "db"}]', "artifacts[0].service is 'db'"),
        ('verifier.collect = [{command = "a", service = "db"}]', "verifier.collect[0].service is 'db'"),
        ('environment.memory = "2G"\nenvironment.memory_mb = 1', "environment has memory of 2048 MiB but memory_mb"),
        ('environment.storage = "2GB"', "environment.storage is not a size"),
        ("environment.memory = 2048", "environment.memory is not a size"),
        ("environment.cpus = 0", "environment.cpus should be greater than 0"),
        ("environment.cpus = true", "environment.cpus is a boolean"),
        ('environment.workdir = "src"', "environment.workdir is not an absolute path"),
        ("environment.env.A = 1", "environment.env.A is not a string"),
        ('environment.env."A=B" = ""', "environment.env.A=B is not a valid variable name"),
        ('environment.env.A = "\\u0000"', "environment.env.A contains a NUL"),
        ('verifier.environment.docker_image = "a b"', "verifier.environment.docker_image is not an image name"),
        ('verifier = {environment_mode = "shared", environment = {}}', 'verifier has environment_mode = "shared"'),
        ("verifier.collect = [{}]", "verifier.collect[0].command is missing"),
        ("agent = 1", "agent is not a table"),
        ("agent.timeout_sec = inf", "agent.timeout_sec should be a finite number"),
        ("agent.user = true", "agent.user is not a user"),
        ('agent.network_mode = "open"', "agent.network_mode should be 'public', 'no-network' or 'allowlist'"),
        ('agent.allowed_hosts = ["example.org"]', "agent has allowed_hosts without network_mode"),
        ('artifacts = "/a"', "artifacts is not a list"),
        ('artifacts = ["/a/../b"]', 'artifacts[0].source is empty or contains ".."'),
        ('artifacts = [{source = "/a", destination = "./manifest.json"}]', "artifacts[0].destination is not a valid"),
    ],
)
def test_invalid_setting_is_reported_by_field_name(problem_reader, toml, expected_prefix):
    (problem,) = problem_reader(toml)
    assert problem.startswith(f"task.toml: {expected_prefix}")


@pytest.mark.parametrize("host", ["", "*", "a.*.org", "example.org:443", "http://a", "192.0.2.1/24", "192.0.2.999"])
def test_invalid_allowed_host_is_rejected(problem_reader, host):
    (problem,) = problem_reader(f'agent = {{network_mode = "allowlist", allowed_hosts = ["{host}"]}}')
    assert problem.startswith("task.toml: agent.allowed_hosts[0] is not a host")


@pytest.mark.parametrize(
    ("toml", "files", "expected_prefix"),
    [
        ("", {"task.toml": None}, "task.toml is missing"),
        ("=", {}, "task.toml is not valid TOML"),
        ("", {"task.toml": ""}, "task.toml: environment.docker_image is missing"),
        ("", {"task.toml": "", "environment/Dockerfile": ""}, "environment/Dockerfile has no image"),
        ("", {"environment/docker-compose.yaml": ""}, "environment/docker-compose.yaml needs Docker Compose"),
        (SEPARATE, {"tests/compose.yml": ""}, "tests/compose.yml needs Docker Compose"),
        (SEPARATE, {"tests/Dockerfile": ""}, "tests/Dockerfile has no image"),
        ("", {"tests/test.sh": None}, "tests/test.sh is missing"),
        ("", {"tests/test.sh": None, "tests/test.sh/a": ""}, "tests/test.sh is a directory"),
        ("", {"instruction.md": None}, "instruction.md is missing"),
        ("", {"instruction.md": "# canary\n \n"}, "instruction.md is empty"),
        ("", {"instruction.md": "a".encode("utf-16")}, "instruction.md is not UTF-8"),
        ("[[steps]]", {"instruction.md": None, "tests/test.sh": None}, "task.toml: steps defines a multi-step task"),
    ],
)
def test_invalid_file_is_reported_by_name(problem_reader, toml, files, expected_prefix):
    (problem,) = problem_reader(toml, files)
    assert problem.startswith(expected_prefix)


def test_all_problems_are_reported_together(problem_reader):
    assert len(problem_reader('environment.os = "windows"', {"instruction.md": None, "tests/test.sh": None})) == 3


def test_problem_list_is_truncated(problem_reader):
    problems = problem_reader(f"artifacts = {[1] * (MAX_PROBLEMS + 7)}")
    assert len(problems) == MAX_PROBLEMS + 1
    assert "7 more problems" in problems[-1]


@pytest.mark.parametrize(
    "toml",
    ["a." * 30_000 + "a = 1", "[" + '"a".' * 9000 + "a]", "a = " + "[" * 9000, "a = " + "[" * 32 + "]" * 32],
    ids=["key", "header", "past the stack", "past the limit"],
)
def test_deeply_nested_toml_is_rejected(problem_reader, toml):
    assert problem_reader(toml) == ("task.toml nests more than 32 levels deep; flatten it.",)


@pytest.mark.parametrize("name", ["a-b", "a.b", "1a", "a b", "é", "a;id"])
def test_invalid_variable_name_is_rejected(problem_reader, name):
    [problem] = problem_reader(f'verifier.env."{name}" = "1"')
    assert f"verifier.env.{name} is not a valid variable name" in problem
