"""Configures the node's new Linux namespaces, so that Kubernetes changes nothing on the host."""

import socket
from pathlib import Path

from testbed.node import cgroups, layout
from testbed.process import run

# The kubelet requires these values, but the sysctls are not namespaced. Regular files are bind-mounted over them.
_HOST_WIDE_SYSCTLS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}
_SYSCTL_DIRECTORY = Path("/proc/sys")


def configure_namespaces() -> None:
    """Set up the hostname, mounts and network. Only the node's PID 1 may call this."""
    socket.sethostname(layout.NODE_NAME)
    _mount_directories()
    _mount_cgroups()
    _shadow_sysctls()
    # Containers must see the volumes that the kubelet mounts. unshare made the mounts private first, so
    # nothing propagates to the host.
    run("mount", "--make-rshared", "/")
    _isolate_network()


def _mount_directories() -> None:
    for directory in ("/run", "/var/log"):
        run("mount", "--types=tmpfs", "tmpfs", directory)
    for name in ("cni", "kubelet"):
        (layout.STATE_DIRECTORY / name).mkdir()
        run("mount", "--bind", "--mkdir", layout.STATE_DIRECTORY / name, f"/var/lib/{name}")


def _mount_cgroups() -> None:
    """Remount /sys, so that it shows the node's network interfaces, and the node's cgroups as the roots."""
    run("mount", "--types=sysfs", "sysfs", "/sys")
    run("mount", "--types=tmpfs", "tmpfs", cgroups.MOUNT_ROOT)
    for controllers in cgroups.read_own_cgroups():
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        run("mount", "--mkdir", "--types=cgroup", "-o", options, "cgroup", cgroups.get_mount_point(controllers))


def _shadow_sysctls() -> None:
    for name, value in _HOST_WIDE_SYSCTLS.items():
        if (_SYSCTL_DIRECTORY / name).exists():
            shadow_file = Path("/run/sysctl", name)
            shadow_file.parent.mkdir(parents=True, exist_ok=True)
            shadow_file.write_text(f"{value}\n")
            run("mount", "--bind", shadow_file, _SYSCTL_DIRECTORY / name)


def _isolate_network() -> None:
    """Add the default route that Service IPs require. Its bridge has no ports, so no packet leaves the node."""
    commands = (
        "link set lo up",
        "link add isolated0 up type bridge",
        f"address add {layout.NODE_IP}/32 dev isolated0",
        "route add default dev isolated0",
    )
    run("ip", "-batch", "-", input="\n".join(commands))
    for name in ("net/ipv4/ip_forward", "net/bridge/bridge-nf-call-iptables"):
        (_SYSCTL_DIRECTORY / name).write_text("1")
