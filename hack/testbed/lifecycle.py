"""Creates, shares and deletes a cluster, with file locks as reference counts.

A local cluster exists while a process uses it or while it has a keep marker. A running cluster with neither was
left by a killed process. Its state is unknown, so it is replaced.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from testbed import locks
from testbed.cluster import KubernetesCluster
from testbed.providers import ClusterProvider, choose_provider


@contextmanager
def open_cluster(
    kubeconfig: Path | str | None = None, registry: str | None = None, keep: bool = False
) -> Iterator[KubernetesCluster]:
    """Yield the external cluster that `kubeconfig` names, or else a local cluster, which is started if necessary."""
    with ClusterLifecycle(choose_provider(kubeconfig, registry)).acquire_cluster(keep=keep) as cluster:
        yield cluster


class ClusterLifecycle:
    """Coordinates the processes that use one provider's cluster."""

    def __init__(self, provider: ClusterProvider) -> None:
        self._provider = provider
        self._transition_lock = f"{provider.name}-changing"
        self._usage_lock = f"{provider.name}-users"
        self._keep_marker = locks.LOCK_DIRECTORY / f"{provider.name}-kept"

    @contextmanager
    def acquire_cluster(self, *, keep: bool = False) -> Iterator[KubernetesCluster]:
        """Yield the cluster. The last process to release it deletes it, unless any process has passed `keep`."""
        self._provider.install_dependencies()
        with ExitStack() as stack:
            stack.callback(self._delete_if_unused)
            with locks.acquire_lock(self._transition_lock):
                if not self._is_in_use():
                    self._delete_while_locked()
                    self._provider.create_cluster()
                if keep:
                    self._keep_marker.touch()
                stack.enter_context(locks.acquire_lock(self._usage_lock, shared=True))
            yield self._provider.get_cluster()

    def delete_cluster(self) -> None:
        """Delete the cluster, even if it has a keep marker or is in use."""
        with locks.acquire_lock(self._transition_lock):
            self._delete_while_locked()

    def _is_in_use(self) -> bool:
        return (self._keep_marker.exists() or locks.is_lock_held(self._usage_lock)) and self._provider.is_running()

    def _delete_if_unused(self) -> None:
        with locks.acquire_lock(self._transition_lock):
            if not self._is_in_use():
                self._delete_while_locked()

    def _delete_while_locked(self) -> None:
        self._keep_marker.unlink(missing_ok=True)
        self._provider.delete_cluster()
