"""PID 1 of the node. When it exits, the kernel kills the node's other processes and releases its mounts."""

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from testbed.node import credentials, daemons, image_stores, isolation, layout
from testbed.process import ToolingError, can_run, get_last_lines, run, wait_until

_KUBELET_CLIENT_FLAG = "--user=kube-apiserver-kubelet-client"


class DaemonSupervisor:
    """Starts daemons and raises ToolingError when one exits, since a partial cluster causes misleading failures."""

    def __init__(self) -> None:
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}

    def start_daemon(self, command: Sequence[str], name: str | None = None, pass_fds: Sequence[int] = ()) -> None:
        """Start `command`, logging to `<name>.log`. `name` defaults to the executable."""
        name = name or command[0]
        with (layout.LOG_DIRECTORY / f"{name}.log").open("wb") as log:
            self._daemons[name] = subprocess.Popen(command, stdout=log, stderr=log, pass_fds=pass_fds)

    def wait_for_probe(self, description: str, *probe_command: str) -> None:
        """Poll until `probe_command` succeeds."""

        def is_ready() -> bool:
            self._check_daemons()
            return can_run(*probe_command)

        wait_until(is_ready, description)

    def reap_children(self) -> NoReturn:
        """Reap orphaned processes, as PID 1 must, until a daemon exits."""
        while True:
            os.wait()
            self._check_daemons()

    def _check_daemons(self) -> None:
        for name, daemon in self._daemons.items():
            if daemon.poll() is not None:
                log = (layout.LOG_DIRECTORY / f"{name}.log").read_text(errors="replace")
                raise ToolingError(f"{name} exited:\n{get_last_lines(log, 15)}")


def boot_node(api_listener_fd: int, api_host_port: int, registry_listener_fd: int, pause_image: str) -> NoReturn:
    """Start and supervise every daemon. The file descriptors are sockets that listen on the host's loopback."""
    isolation.configure_namespaces()
    credentials.create_credentials(api_host_port)
    supervisor = DaemonSupervisor()
    supervisor.start_daemon(daemons.configure_etcd())
    supervisor.start_daemon(daemons.configure_registry())
    supervisor.start_daemon(daemons.build_module_command("api_server_runner"), "kube-apiserver")
    for listener_fd, port in ((api_listener_fd, layout.API_PORT), (registry_listener_fd, layout.REGISTRY_PORT)):
        relay_command = daemons.build_module_command("relay", listener_fd, port)
        supervisor.start_daemon(relay_command, f"relay-{port}", pass_fds=[listener_fd])
    image_stores.delete_stale_containers()
    supervisor.start_daemon(daemons.configure_containerd(pause_image))

    supervisor.wait_for_probe("the API server", "kubectl", "get", "--raw=/readyz")
    for configure_daemon in (
        daemons.configure_kubelet,
        daemons.configure_controller_manager,
        daemons.configure_scheduler,
        daemons.configure_kube_proxy,
        daemons.configure_coredns,
    ):
        supervisor.start_daemon(configure_daemon())
    supervisor.start_daemon(daemons.build_module_command("volumes"), "volumes")
    # The kubelet authorizes the API server's log and exec requests through RBAC. The enforcer uses the same
    # client certificate, and needs the `view` role.
    for role in ("system:kubelet-api-admin", "view"):
        run("kubectl", "create", "clusterrolebinding", f"node-{role}", f"--clusterrole={role}", _KUBELET_CLIENT_FLAG)
    supervisor.start_daemon(daemons.build_module_command("enforcer"), "enforcer")
    supervisor.reap_children()


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("This module must run as the node's PID 1, or it would change the host's mounts. Use hack/cluster up.")
    try:
        boot_node(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
    except ToolingError as error:
        sys.exit(str(error))
