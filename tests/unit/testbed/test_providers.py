"""Selection of a cluster provider, which must never use the ambient kubeconfig."""

import pytest

from testbed import ToolingError
from testbed.images import docker
from testbed.kind import KindProvider
from testbed.node.provider import DockerFreeProvider
from testbed.providers import choose_provider


@pytest.fixture
def ambient_kubeconfig(tmp_path, monkeypatch):
    """A production kubeconfig at both of kubectl's default locations."""
    kubeconfig = tmp_path / ".kube/config"
    kubeconfig.parent.mkdir()
    kubeconfig.write_text("current-context: production\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    return kubeconfig


@pytest.mark.usefixtures("ambient_kubeconfig")
@pytest.mark.parametrize(
    ("is_docker_available", "is_node_running", "expected_type"),
    [(False, False, DockerFreeProvider), (True, False, KindProvider), (True, True, DockerFreeProvider)],
)
def test_choose_provider_ignores_ambient_kubeconfig(monkeypatch, is_docker_available, is_node_running, expected_type):
    monkeypatch.setattr(docker, "is_available", lambda: is_docker_available)
    monkeypatch.setattr(DockerFreeProvider, "is_running", lambda _: is_node_running)
    assert isinstance(choose_provider(), expected_type)


@pytest.mark.parametrize(("kubeconfig", "registry"), [(None, "r.test"), ("", "r.test"), ("config", None)])
@pytest.mark.usefixtures("ambient_kubeconfig")
def test_external_cluster_requires_kubeconfig_and_registry(kubeconfig, registry):
    with pytest.raises(ToolingError, match="both --kubeconfig and --registry"):
        choose_provider(kubeconfig, registry)


def test_external_cluster_rejects_missing_kubeconfig_file(tmp_path):
    with pytest.raises(ToolingError, match="is not a file"):
        choose_provider(tmp_path / "missing", "r.test")


@pytest.mark.usefixtures("ambient_kubeconfig")
def test_cluster_env_overrides_ambient_kubeconfig_and_helm_context(tmp_path, monkeypatch):
    monkeypatch.setenv("HELM_KUBECONTEXT", "production")
    staging_kubeconfig = tmp_path / "staging"
    staging_kubeconfig.touch()
    cluster = choose_provider(staging_kubeconfig, "r.test").get_cluster()
    assert cluster.env["KUBECONFIG"] == str(staging_kubeconfig.resolve())
    assert "HELM_KUBECONTEXT" not in cluster.env
    assert "hack/cluster down" not in cluster.format_access_instructions()
