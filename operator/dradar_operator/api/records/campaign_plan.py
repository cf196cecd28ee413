"""The campaign plan: the tasks, harnesses, images and guidance that a campaign pins at its start."""

from dradar_operator.api.meta import Model
from dradar_operator.api.records.blob import BlobRef
from dradar_operator.api.records.harbor_task import HarborTask
from dradar_operator.api.v1alpha1.harness import HarnessSpec


class PlannedTask(Model):
    """A benchmark task with references to its files.

    The Python field names and their order enter the task's digest, so they must not change.
    """

    task: HarborTask
    """The definition with an empty instruction, since instructions can be long."""
    digest: str
    instruction: BlobRef
    environment: BlobRef | None = None
    tests: BlobRef | None = None
    solution: BlobRef | None = None
    pre_artifacts: BlobRef | None = None
    past: dict[str, BlobRef] = {}
    """For a task imported from a user's session history, the files that describe that session, by name."""

    @property
    def name(self) -> str:
        return self.task.name

    @property
    def benchmark_id(self) -> str:
        """The task's ID in its benchmark. It can reveal the solution, so it is never sent to a Pod."""
        return self.get_metadata("instance_id") or self.name

    @property
    def images(self) -> set[str]:
        return {container.image for container in (self.task.container, self.task.verifier.container) if container}

    def get_metadata(self, key: str) -> str:
        """Return the metadata value for `key`, or an empty string."""
        return str(self.task.metadata.get(key, ""))


class PlannedHarness(Model):
    """A harness, with the archive of its source if it is built from Git."""

    spec: HarnessSpec
    source: BlobRef | None = None


class PlannedGuidance(Model):
    """One version of guidance, with its tar archive."""

    id: str
    blob: BlobRef


class TaskSplit(Model):
    """The names of an evolution's tasks, by purpose."""

    pool: list[str] = []
    held_out: list[str] = []
    coreset: list[str] = []
    """Empty if the evolution has to select the coreset from the pool."""


class CampaignPlan(Model):
    """The pinned inputs of an evaluation or evolution."""

    tasks: list[PlannedTask]
    harnesses: dict[str, PlannedHarness]
    images: dict[str, str]
    """Maps a tag to the reference by digest that its registry returned during planning."""
    guidance: dict[str, PlannedGuidance] = {}
    selection: TaskSplit = TaskSplit()
    notes: list[str] = []
    """Warnings about settings in the sources that could not be applied."""
