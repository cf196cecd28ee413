"""Creation, sharing and deletion of a local cluster."""

import pytest

from testbed import ToolingError, locks
from testbed.lifecycle import ClusterLifecycle


class FakeClusterProvider:
    """Represents each cluster by its sequence number."""

    name = "fake"
    created_count = 0
    has_cluster = False
    should_fail = False

    def install_dependencies(self):
        pass

    def is_running(self):
        return self.has_cluster

    def create_cluster(self):
        self.created_count += 1
        self.has_cluster = True
        if self.should_fail:
            raise ToolingError("creation failed")

    def delete_cluster(self):
        self.has_cluster = False

    def get_cluster(self):
        return self.created_count


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOCK_DIRECTORY", tmp_path)
    return FakeClusterProvider()


def acquire_and_release(provider, keep=False):
    with ClusterLifecycle(provider).acquire_cluster(keep=keep) as cluster:
        return cluster


def test_cluster_is_deleted_on_last_release(provider):
    with ClusterLifecycle(provider).acquire_cluster() as cluster:
        assert acquire_and_release(provider) == cluster
        assert provider.has_cluster
    assert not provider.has_cluster


def test_cluster_with_keep_marker_is_reused_and_not_deleted(provider):
    assert acquire_and_release(provider, keep=True) == acquire_and_release(provider)
    assert provider.has_cluster


def test_orphaned_cluster_is_replaced(provider):
    provider.create_cluster()
    assert acquire_and_release(provider) == 2


def test_replacement_of_stopped_cluster_does_not_inherit_keep_marker(provider):
    acquire_and_release(provider, keep=True)
    provider.has_cluster = False
    assert acquire_and_release(provider) == 2
    assert not provider.has_cluster


def test_failed_creation_is_cleaned_up_despite_keep(provider):
    provider.should_fail = True
    with pytest.raises(ToolingError, match="creation failed"):
        acquire_and_release(provider, keep=True)
    assert not provider.has_cluster
