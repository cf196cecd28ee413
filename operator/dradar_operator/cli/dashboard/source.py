"""The interface through which pages read cluster data. The CLI implements it with the user's own credentials."""

from collections.abc import AsyncGenerator
from typing import Protocol

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import DRadarTask


class PageUnavailableError(Exception):
    """A page cannot be built. The dashboard displays the message instead, with status 503."""


class TaskEvidenceReader(Protocol):
    """Read access to the evidence of one task."""

    async def get_file_sizes(self) -> dict[str, int]:
        """Return the size in bytes of each stored file, by path."""

    def stream_file(self, path: str, offset: int) -> AsyncGenerator[bytes]:
        """Yield a file's content from `offset`. A job's output that is not stored yet is read from the Pod."""


class DashboardSource(Protocol):
    """The campaigns and tasks of one namespace. Every method may raise PageUnavailableError."""

    namespace: str

    async def list_campaigns(self) -> list[Campaign]:
        """Return the campaigns of all kinds."""

    async def get_campaign(self, name: str) -> Campaign:
        """Return the campaign that `name` identifies, as NAME or KIND/NAME."""

    async def list_task_rows(self, campaign: Campaign) -> list[TaskRow]:
        """Return the campaign's tasks in order of creation."""

    async def get_results(self, campaign: Campaign) -> CampaignResults:
        """Return the current results of an evaluation or evolution."""

    async def get_task(self, name: str) -> tuple[DRadarTask, Campaign, TaskEvidenceReader]:
        """Return the task with its campaign and its evidence."""
