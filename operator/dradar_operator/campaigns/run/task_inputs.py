"""The inputs of a task. They are stored as evidence, so that a later change of options or harness affects no task."""

from dataclasses import dataclass

from dradar_operator.api.v1alpha1.harness import HarnessSpec, LoginSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.options import ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.evidence.store import EvidenceStore

_FILE_NAMES = ("harness.json", "options.json", "recommendation.json")
# A version 1 task has no such file.
_VERSION_FILE_NAME = "contract-version"


@dataclass(frozen=True)
class FrozenInputs:
    harness: HarnessSpec
    contract: RadarContract

    @property
    def login(self) -> LoginSpec:
        assert self.harness.login, "TaskSource rejects a harness without a login"
        return self.harness.login

    async def save(self, task_evidence: EvidenceStore, execution_id: str) -> None:
        harness = self.harness.model_dump_json(by_alias=True, exclude_none=True, indent=2).encode()
        contents = (harness, self.contract.options.content, self.contract.recommendation.content)
        files = dict(zip(_FILE_NAMES, contents, strict=True))
        if self.contract.version > 1:
            files[_VERSION_FILE_NAME] = f"{self.contract.version}\n".encode()
        for name, content in files.items():
            await _get_directory(task_evidence, execution_id).write(name, content)

    @classmethod
    async def load(cls, task_evidence: EvidenceStore, execution_id: str, settings: RadarSettings) -> FrozenInputs:
        """Raise TerminalError if the files are missing."""
        directory = _get_directory(task_evidence, execution_id)
        harness, options, recommendation = [await directory.read(name) for name in _FILE_NAMES]
        if not (harness and options and recommendation):
            raise TerminalError(
                Reason.EVIDENCE_MISSING,
                "The task's recommendation is not in the evidence store. Check whether its volume was replaced.",
            )
        version = int(await directory.read(_VERSION_FILE_NAME) or 1)
        contract = RadarContract(ServiceOptions(options), Recommendation(recommendation), settings, version)
        return cls(HarnessSpec.model_validate_json(harness), contract)


def get_start_marker_path(fingerprint: str) -> str:
    """Return the path, in the run's evidence, of the file that records a started task even after its deletion."""
    return f"started/{fingerprint}"


def _get_directory(task_evidence: EvidenceStore, execution_id: str) -> EvidenceStore:
    """The name includes the execution ID, so if two operators race to create a task, the loser overwrites nothing."""
    return task_evidence / f"terms-{execution_id[:8]}"
