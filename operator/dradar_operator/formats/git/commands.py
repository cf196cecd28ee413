"""Builds the commands that run this package's scripts. Each runs as root in the workdir and reports to stderr."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from dradar_operator.formats.shell_script import build_script_command


class HistoryMode(StrEnum):
    """How the repository's history is prepared before the agent starts. preflight.sh takes the value."""

    SNAPSHOT = "snapshot"
    PRUNED = "pruned"
    UNTOUCHED = "untouched"


@dataclass(frozen=True)
class RepositoryCommands:
    busybox: str
    state_directory: str
    """Stores the baseline of the workdir. Its parent must exist, on a different file system than the workdir."""

    def build_snapshot_command(self, base_commit: str) -> list[str]:
        """Return the command that replaces all Git history in the image with a single commit."""
        return self._build_command("snapshot", base_commit)

    def build_prune_command(self, base_commit: str) -> list[str]:
        """Return the command that deletes every commit except `base_commit` and its ancestors."""
        return self._build_command("prune", base_commit)

    def build_baseline_command(self) -> list[str]:
        """Return the command that records the workdir's baseline, before the agent starts."""
        return self._build_command("mark", self.state_directory)

    def build_changes_command(self, output_directory: str) -> list[str]:
        """Return the command that writes the changes since the baseline to `output_directory`.

        This command is the collect hook of every SWE-bench task, so it enters stored task digests. Do not edit
        changes.sh, or common.sh and tracking.sh that it includes: even a changed comment changes those digests.
        """
        return self._build_command("changes", self.state_directory, output_directory)

    def build_preflight_command(self, mode: HistoryMode, base_commit: str = "", fix_commit: str = "") -> list[str]:
        """Return the command that checks the image for leaks of the fix.

        Run it only in a Pod without an agent, because an agent can read the arguments of earlier jobs.
        """
        return self._build_command("preflight", self.state_directory, mode, base_commit, fix_commit)

    def build_probe_command(self, urls: Iterable[str]) -> list[str]:
        """Return the command that requests each URL through the egress proxy, and prints one outcome per line."""
        return self._build_command("probe", *urls)

    def _build_command(self, script_name: str, *arguments: str) -> list[str]:
        return build_script_command(__package__, self.busybox, script_name, *arguments)
