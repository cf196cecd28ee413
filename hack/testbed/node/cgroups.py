"""The node's cgroups. They are children of the caller's cgroups, so the caller's limits apply to every Pod."""

import hashlib
import os
import signal
from contextlib import suppress
from pathlib import Path

from testbed.node import layout
from testbed.process import ToolingError, wait_until

MOUNT_ROOT = Path("/sys/fs/cgroup")


def require_cgroup_v1() -> None:
    """Raise ToolingError if the machine uses cgroup v2."""
    if (MOUNT_ROOT / "cgroup.controllers").exists():
        raise ToolingError(
            "the Docker-free node requires cgroup v1, but this machine has v2. "
            "Start Docker to get a kind cluster, or pass --kubeconfig and --registry."
        )


def read_own_cgroups() -> dict[str, str]:
    """Map the controller list of each v1 hierarchy to this process's cgroup path in that hierarchy."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path for _, controllers, path in rows if controllers}


def get_mount_point(controllers: str) -> Path:
    return MOUNT_ROOT / controllers.removeprefix("name=")


def create_cgroups() -> list[Path]:
    """Create the node's cgroup in each hierarchy, and record the paths in `layout.CGROUP_LIST_FILE`."""
    # Nodes with different cache directories must not share a cgroup, or deleting one node would kill both.
    name = f"{layout.NODE_NAME}-{hashlib.sha256(bytes(layout.STATE_DIRECTORY)).hexdigest()[:8]}"
    cgroups = [
        get_mount_point(controllers) / path.lstrip("/") / name for controllers, path in read_own_cgroups().items()
    ]
    layout.CGROUP_LIST_FILE.write_text("\n".join(map(str, cgroups)))
    for cgroup in cgroups:
        cgroup.mkdir(exist_ok=True)
        # A new cpuset has no CPUs or memory nodes, and rejects processes until both are set.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (cgroup / setting).exists():
                (cgroup / setting).write_text((cgroup.parent / setting).read_text())
    return cgroups


def join_cgroups(cgroups: list[Path]) -> None:
    """Move the calling process into `cgroups`."""
    for cgroup in cgroups:
        (cgroup / "cgroup.procs").write_text("0")


def delete_cgroups() -> None:
    """Kill every process in the node's cgroups, and delete the cgroups.

    Unlike a saved PID, which the kernel may reuse, cgroup membership never identifies an unrelated process.
    """
    if layout.CGROUP_LIST_FILE.exists():
        cgroups = _read_node_cgroups()
        wait_until(lambda: all(map(_try_delete_cgroup, cgroups)), "the node's processes to exit")


def kill_container(container_id: str) -> None:
    """Send SIGKILL to the processes of the container whose Pod status has this `containerID`.

    Only the node's cgroups are searched. Raises StopIteration if none of them is the container's.
    """
    _kill_processes(next(_read_node_cgroups()[0].rglob(container_id.rpartition("/")[2])))


def find_node_root() -> Path:
    """Return the host path of the root directory in the node's mount namespace."""
    # PIDs wrap around, so the lowest one may be a short-lived process. The node's PID 1 lives as long as the node.
    for pid in _list_pids(_read_node_cgroups()[0]):
        with suppress(OSError):
            if f"NSpid:\t{pid}\t1\n" in Path(f"/proc/{pid}/status").read_text():
                return Path(f"/proc/{pid}/root")
    raise ToolingError("the Docker-free node is not running")


def _read_node_cgroups() -> list[Path]:
    return [Path(line) for line in layout.CGROUP_LIST_FILE.read_text().splitlines()]


def _list_pids(cgroup: Path) -> list[int]:
    return [int(pid) for pid in (cgroup / "cgroup.procs").read_text().split()]


def _kill_processes(cgroup: Path) -> None:
    for pid in _list_pids(cgroup):
        os.kill(pid, signal.SIGKILL)


def _try_delete_cgroup(cgroup: Path) -> bool:
    for directory, _, _ in cgroup.walk(top_down=False):
        with suppress(OSError):
            _kill_processes(directory)
            directory.rmdir()
    return not cgroup.exists()
