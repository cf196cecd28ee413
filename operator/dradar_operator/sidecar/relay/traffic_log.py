"""A journaled, bounded record of the destinations that the task reached or was refused in each phase."""

import contextlib
from typing import Literal

from dradar_operator.protocol.messages import PhaseDestinations
from dradar_operator.sidecar.jobs.journal import Journal

MAX_DESTINATIONS = 1000
MAX_DESTINATION_CHARACTERS = 300

_JOURNAL_KEY = "traffic"


class TrafficLog:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.phases: dict[str, PhaseDestinations] = journal.get(_JOURNAL_KEY) or {}

    def add_phase(self, phase: str) -> None:
        """Add an empty record unless `phase` has one. Raise OSError, and change nothing, if it cannot be journaled."""
        phases = {**self.phases, phase: self.phases.get(phase, PhaseDestinations(reached=[], refused=[]))}
        self._journal.put(_JOURNAL_KEY, phases)
        self.phases = phases

    def record_destination(self, phase: str, outcome: Literal["reached", "refused"], destination: str) -> None:
        destinations, destination = self.phases[phase][outcome], destination[:MAX_DESTINATION_CHARACTERS]
        if len(destinations) < MAX_DESTINATIONS and destination not in destinations:
            destinations.append(destination)
            self._try_save_phases()

    def record_proxy_failure(self, phase: str) -> None:
        self.phases[phase]["proxyFailures"] = self.phases[phase].get("proxyFailures", 0) + 1
        self._try_save_phases()

    def _try_save_phases(self) -> None:
        with contextlib.suppress(OSError):
            self._journal.put(_JOURNAL_KEY, self.phases)
