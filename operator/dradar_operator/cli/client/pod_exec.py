"""Executes a command in the retained Pod of an ended task."""

import os
import shutil
import sys
from collections.abc import Sequence
from typing import NoReturn

from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.output import print_notice
from dradar_operator.cli.prompts import has_terminal

# $1 is the working directory. The other arguments are the command, which defaults to bash or sh.
_EXEC_SCRIPT = 'cd "$1" 2>/dev/null; shift; [ $# -gt 0 ] || set -- "$(command -v bash || echo sh)"; exec "$@"'


def exec_in_task(cluster: ClusterFlags, name: str, command: Sequence[str]) -> NoReturn:
    """Replace this process with `kubectl exec`, which handles the TTY. The task container is the Pod's default."""
    task = cluster.run_in_session(lambda session: _get_task_with_retained_pod(session, name))
    if not (kubectl := shutil.which("kubectl")):
        raise CommandError("kubectl is not on PATH")
    if has_terminal():
        print_notice("The agent may have modified anything in this container. Do not enter credentials.")
    flags = [*cluster.to_arguments(), "--stdin", *(["--tty"] if has_terminal() and sys.stdout.isatty() else [])]
    remote_command = ["/bin/sh", "-c", _EXEC_SCRIPT, "sh", task.spec.environment.workdir or ".", *command]
    os.execv(kubectl, [kubectl, "exec", *flags, task.name, "--", *remote_command])


async def _get_task_with_retained_pod(session: ClusterSession, name: str) -> DRadarTask:
    task = await session.get_task(name)
    if not task.status.has_ended:
        raise CommandError(
            f"{task.name} is still in progress, and a shell could change its result; use `kubectl dradar logs -f`"
        )
    pod = await session.find_pod(task)
    if (
        pod is None
        or pod.is_deleting
        or not any(container.state.running for container in pod.status.container_statuses)
    ):
        raise CommandError(
            f"{task.name} has no running container: only a halted task's Pod is retained, for "
            "spec.keepFailedPodSeconds. `kubectl dradar evidence` downloads its files"
        )
    return task
