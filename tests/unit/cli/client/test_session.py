"""Tests of kubeconfig loading, cluster flags and lookup by name."""

import socket

import pytest

COMMANDS = ["status", "logs", "evidence", "stop", "resume", "retry-upload", "refresh", "recapture"]


@pytest.mark.parametrize("command", COMMANDS)
async def test_lookup_distinguishes_missing_name_from_missing_crds(cluster, get_error, command):
    assert "absent in namespace team" in await get_error(command, "absent")
    cluster.installed = False
    assert "not installed" in await get_error(command, "absent")


async def test_list_reports_missing_crds(cluster, get_error):
    cluster.installed = False
    assert "not installed" in await get_error("status")


async def test_missing_kubeconfig_is_reported(write_kubeconfig, get_error):
    write_kubeconfig().unlink()
    assert "cannot load the kubeconfig" in await get_error("status")


@pytest.mark.parametrize(
    "content",
    [b"", b"s3cr3t", b"- s3cr3t", b"token: 's3cr3t", b"\xffs3cr3t", b"contexts: s3cr3t", b"clusters: [s3cr3t]", b"{}"],
)
async def test_invalid_kubeconfig_is_not_quoted(write_kubeconfig, get_error, content):
    write_kubeconfig().write_bytes(content)
    error = await get_error("status")
    assert "cannot load the kubeconfig" in error
    assert "s3cr3t" not in error


@pytest.mark.parametrize(
    "overrides",
    [
        {"cluster_fields": {"server": "no address"}},
        {"cluster_fields": {"server": "https://127.0.0.1:1", "certificate-authority-data": "aHVzaA=="}},
        {"user": {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "no-such-plugin"}}},
    ],
)
async def test_unusable_kubeconfig_is_reported(write_kubeconfig, get_error, overrides):
    write_kubeconfig(**overrides)
    assert "cannot load the kubeconfig" in await get_error("status")


async def test_unknown_context_is_named(get_error):
    assert "elsewhere" in await get_error("status", "--context", "elsewhere")


async def test_unreachable_cluster_is_reported(write_kubeconfig, get_error):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        write_kubeconfig({"server": f"http://127.0.0.1:{unused.getsockname()[1]}"})
        assert "no response from the Kubernetes API" in await get_error("status")


async def test_path_traversal_in_name_or_namespace_is_rejected(cluster, get_error):
    cluster.add_run(namespace="other")
    assert "there is no campaign" in await get_error("status", "../../other/dradarruns/tonight")
    assert "a namespace may contain only" in await get_error("status", "-n", "team/../other")


async def test_ambiguous_name_requires_kind_prefix(cluster, run_cli, get_error):
    cluster.add_task(cluster.add_run("a"))
    cluster.add_run("a-1")
    assert "use run/a-1 or task/a-1" in await get_error("stop", "a-1")
    assert (await run_cli("stop", "dradartask.dradar.dev/a-1")).stdout == "dradartask/a-1: stop requested\n"


async def test_schema_mismatch_is_reported(cluster, get_error):
    cluster.add_run().spec.total = 10**9
    assert "another release" in await get_error("status")


@pytest.mark.parametrize("arguments", [("--help",), ("tasks", "check", "--help"), (), ("guidance",)])
def test_leading_namespace_flag_is_ignored_by_offline_commands(run_offline, arguments):
    result = run_offline("-n", "team", *arguments)
    assert "Usage:" in result.output
    assert result.output == run_offline(*arguments).output
