"""The upload's metadata. It is built once, for the first attempt, and every attempt sends the same bytes.

Until then only its inputs are stored. So if the schema cannot be satisfied, an admin can still supply a field after
the Pod is deleted.
"""

import json

from pydantic import BaseModel, ConfigDict, Field

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.contract.execution_summary import ExecutionSummary
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.helper_output import PackReceipt
from dradar_operator.controller.errors import TerminalError
from dradar_operator.evidence.store import EvidenceStore

INPUTS_PATH = "upload/facts.json"
METADATA_PATH = "upload/metadata.json"


class MetadataInputs(BaseModel):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    summary: ExecutionSummary = Field(alias="measured")
    receipt: PackReceipt


async def save_metadata_inputs(evidence: EvidenceStore, summary: ExecutionSummary, receipt: PackReceipt) -> None:
    await evidence.write_json(INPUTS_PATH, MetadataInputs(summary=summary, receipt=receipt).model_dump(mode="json"))


async def load_or_build_metadata(evidence: EvidenceStore, contract: RadarContract) -> bytes:
    """Return the stored metadata, or build and store it. Raise TerminalError if it cannot be built."""
    if metadata := await evidence.read(METADATA_PATH):
        return metadata
    if (content := await evidence.read(INPUTS_PATH)) is None:
        raise TerminalError(Reason.EVIDENCE_MISSING, f"{INPUTS_PATH} is no longer in the evidence store.")
    inputs = MetadataInputs.model_validate_json(content)
    metadata = json.dumps(contract.build_metadata(inputs.summary, inputs.receipt)).encode()
    await evidence.write(METADATA_PATH, metadata)
    return metadata
